// Uses a review page and an index page at desktop and phone width. Exits with an error on the first failed assertion.
// Arguments: the node_modules directory, Chromium's path, and the index page's URL. test_page.py writes the games.
const assert = require("node:assert/strict");
const [modulesDirectory, executablePath, indexUrl] = process.argv.slice(2);
const { chromium } = require(`${modulesDirectory}/playwright-core`);

const VIEWPORTS = [{ width: 1280, height: 800 }, { width: 360, height: 700 }];

async function clickPoint(board, index) {
  await board.scrollIntoViewIfNeeded();
  const { x, y } = await board.evaluate((svg, index) => {
    const { x, y } = new DOMPoint(index % 9, Math.floor(index / 9)).matrixTransform(svg.getScreenCTM());
    return { x, y };
  }, index);
  await board.page().mouse.click(x, y);
}

const clickButton = (parent, action) => parent.locator(`[data-action=${action}]`).click();
const assertText = async (locator, expected) => assert.match(await locator.innerText(), expected);
const assertCount = async (locator, expected) => assert.equal(await locator.count(), expected);
const readData = async page => JSON.parse(await page.locator("article script").textContent());

async function assertFitsViewport(page) {
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "the page is too wide");
}

async function checkStepping(page) {
  const viewer = page.locator(".viewer"), status = viewer.locator(".status"), stones = viewer.locator(".stone");
  await clickButton(viewer, "first");
  await assertCount(stones, 0);
  await page.keyboard.press("ArrowRight");
  await clickButton(viewer, "next");
  await assertText(status, /^Move 2: White E3/);
  await assertCount(stones, 2);
  assert.equal(await viewer.locator(".last").getAttribute("cy"), "6");
  await page.keyboard.press("ArrowRight");
  await assertText(viewer.locator(".comment"), /^<\/script><b>note/);
  await page.keyboard.press("End");
  await assertText(status, /^Move 4:/);
  await viewer.locator("[name=territory]").check();
  assert.ok(await viewer.locator(".territory").count() > 0);
  await viewer.locator(".graph").first().click({ position: { x: 5, y: 20 } });
  await assertText(status, /^Start/);
}

async function checkVariations(page) {
  const viewer = page.locator(".viewer"), status = viewer.locator(".status");
  const { better } = (await readData(page)).lessons.find(({ number }) => number === 3);
  await clickButton(page.locator("#move-3"), "better");
  await assertText(status, /^Better line: move 1 of/);
  await page.keyboard.press("End");
  await assertText(status, new RegExp(`move ${better.length} of ${better.length}`));
  await assertCount(viewer.locator(".stone"), 2 + better.length - better.flatMap(step => step.slice(1)).length);
  await page.keyboard.press("Escape");
  await assertCount(viewer.locator(".stone"), 2);
  await clickPoint(viewer.locator(".board"), better[0][0]);
  await assertText(status, /^Variation: move 1 of/);
  await clickButton(page.locator("#move-3"), "played");
  await assertText(status, /^Played line: move 1 of \d+ · A9/);
}

async function checkQuiz(page, { answers }) {
  const quiz = page.locator(".quiz"), board = quiz.locator(".board"), feedback = quiz.locator(".feedback");
  await clickButton(page, "quiz");
  assert.doesNotMatch(await page.locator("body").innerText(), /was better/);
  await assertCount(board.locator(".candidate, .played"), 0);
  await clickPoint(board, 0);
  await assertText(feedback, /^A9 loses \d+\.\d points. It was played in the game/);
  await clickPoint(board, 80);
  await assertText(feedback, /^J1 is not among/);
  await clickPoint(board, answers[0].line[0][0]);
  await assertText(feedback, /^Correct/);
  await assertText(quiz.locator(".score"), /^0 of 1/);
  await assertFitsViewport(page);
}

async function main() {
  const browser = await chromium.launch({ executablePath, args: ["--host-resolver-rules=MAP * ~NOTFOUND"] });
  try {
    for (const viewport of VIEWPORTS) {
      const page = await browser.newPage({ viewport }), errors = [];
      page.on("console", message => message.type() === "error" && errors.push(message.text()));
      page.on("pageerror", error => errors.push(error.message));
      await page.goto(indexUrl);
      await assertCount(page.locator(".graph"), 3);
      await assertFitsViewport(page);
      await checkQuiz(page, (await readData(page))[0]);
      await page.locator(".solution a").click();
      await page.waitForURL(/#move-3$/);
      await assertText(page.locator(".lesson.selected h3"), /^Move 3: Black A9/);
      await assertFitsViewport(page);
      await checkStepping(page);
      await checkVariations(page);
      await checkQuiz(page, (await readData(page)).problems[0]);
      assert.deepEqual(errors, []);
    }
  } finally {
    await browser.close();
  }
}

main();
