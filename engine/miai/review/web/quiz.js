// The quiz: show a problem without its answer, take a click, and grade it. Only the first attempt is scored.

class Quiz {
  problemIndex = 0;
  /** Whether the first attempt was correct, by problem index. @type {Map<number, boolean>} */
  results = new Map();

  /** @param {HTMLElement} root @param {Problem[]} problems must not be empty */
  constructor(root, problems) {
    root.append(findElement(document, "#quiz-template", HTMLTemplateElement).content.cloneNode(true));
    this.root = root;
    this.problems = problems;
    this.board = findElement(root, ".board", SVGSVGElement);
    this.board.addEventListener("click", event => {
      const index = getClickedIndex(this.board, this.problem.geometry, event);
      if (index !== null && Number(this.problem.position.stones[index]) === EMPTY) this.gradeMove(index);
    });
    findButton(root, "pass").onclick = () => this.gradeMove(getPassIndex(this.problem.geometry));
    findButton(root, "reveal").onclick = () => this.revealAnswer();
    findButton(root, "next-problem").onclick = () => this.showProblem((this.problemIndex + 1) % problems.length);
    this.showProblem(0);
  }

  get problem() {
    return this.problems[this.problemIndex];
  }

  /** @param {number} problemIndex */
  showProblem(problemIndex) {
    this.problemIndex = problemIndex;
    const colourName = COLOUR_NAMES[this.problem.position.colour];
    setText(this.root, ".prompt", `Problem ${problemIndex + 1} of ${this.problems.length}: ${colourName} to play`);
    this.render({}, "Click your move.", "", false);
  }

  /** @param {number} index */
  gradeMove(index) {
    const answer = this.problem.answers.find(({ line }) => line[0][0] === index), isCorrect = !!answer?.isCorrect;
    const vertex = formatVertex(this.problem.geometry, index);
    const feedback = answer?.feedback ?? `${vertex} is not among the good moves that the search found.`;
    this.recordResult(isCorrect);
    const overlay = answer ? { line: answer.line } : { playedIndex: index };
    this.render(overlay, feedback, isCorrect ? "correct" : "incorrect", isCorrect);
  }

  revealAnswer() {
    const [{ line, feedback }] = this.problem.answers;
    this.recordResult(false);
    this.render({ line }, feedback.replace(/^Correct: /, ""), "", true);
  }

  /** @param {boolean} isCorrect */
  recordResult(isCorrect) {
    if (!this.results.has(this.problemIndex)) this.results.set(this.problemIndex, isCorrect);
  }

  /** @param {Overlay} overlay @param {string} feedback @param {string} gradeClass @param {boolean} isSolutionShown */
  render(overlay, feedback, gradeClass, isSolutionShown) {
    const { geometry, position, heading, source } = this.problem;
    drawBoard(this.board, geometry, position, overlay);
    setText(this.root, ".feedback", feedback);
    findElement(this.root, ".feedback", HTMLElement).className = `feedback ${gradeClass}`;
    setText(this.root, ".solution", isSolutionShown ? `${heading}. ` : "");
    if (isSolutionShown && source) {
      const link = Object.assign(document.createElement("a"), { href: source.url, textContent: source.title });
      findElement(this.root, ".solution", HTMLElement).append(link);
    }
    const correctCount = [...this.results.values()].filter(Boolean).length;
    setText(this.root, ".score", `${correctCount} of ${this.results.size} correct at the first attempt`);
  }
}
