// Connects each article of the page to its data, and sends keys to the game that is in view.

/** @type {Record<string, string | undefined>} */
const KEY_ACTIONS = { ArrowLeft: "previous", ArrowRight: "next", Home: "first", End: "last", Escape: "exit" };
/** @type {Viewer[]} */
const viewers = [];

/** @param {HTMLElement} article @param {Problem[]} problems */
function connectQuiz(article, problems) {
  const button = findButton(article, "quiz"), root = findElement(article, ".quiz", HTMLElement);
  button.hidden = !problems.length;
  button.onclick = () => {
    if (!root.hasChildNodes()) new Quiz(root, problems);
    root.hidden = !root.hidden;
    findElement(article, ".viewer", HTMLElement).hidden = !root.hidden;
    button.ariaPressed = String(!root.hidden);
  };
}

/** Return the height of the part of `element` that is in the viewport. @param {Element} element */
function getVisibleHeight(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return Math.min(bottom, innerHeight) - Math.max(top, 0);
}

function showLinkedLesson() {
  const section = document.getElementById(location.hash.slice(1));
  if (!section?.matches(".lesson")) return;
  findButton(section, "position").click();
}

for (const article of document.querySelectorAll("article")) {
  const data = JSON.parse(findElement(article, "script", HTMLScriptElement).text), isGame = article.matches(".game");
  if (isGame) viewers.push(new Viewer(findElement(article, ".viewer", HTMLElement), data));
  connectQuiz(article, isGame ? data.problems : data);
}

addEventListener("keydown", event => {
  const action = KEY_ACTIONS[event.key];
  if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
  const [viewer] = viewers.toSorted((first, second) => getVisibleHeight(second.root) - getVisibleHeight(first.root));
  if (!viewer || getVisibleHeight(viewer.root) <= 0) return;
  event.preventDefault();
  viewer.actions[action]();
});
addEventListener("hashchange", showLinkedLesson);
addEventListener("load", showLinkedLesson);
