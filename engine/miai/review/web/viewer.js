// The game viewer: steps through the game's frames, or through one variation that starts at the current frame.

class Viewer {
  frameIndex = 0;
  /** @type {{name: string, line: Line, moveCount: number} | null} */
  variation = null;

  /** @param {HTMLElement} root @param {GameData} game */
  constructor(root, game) {
    this.root = root;
    this.game = game;
    this.board = findElement(root, ".board", SVGSVGElement);
    /** The actions of the buttons and keys. @type {Record<string, () => void>} */
    this.actions = {
      first: () => this.stepBy(-Infinity),
      previous: () => this.stepBy(-1),
      next: () => this.stepBy(1),
      last: () => this.stepBy(Infinity),
      exit: () => this.showFrame(this.frameIndex),
    };
    for (const [name, action] of Object.entries(this.actions)) findButton(root, name).onclick = action;
    root.addEventListener("change", () => this.render());
    this.board.addEventListener("click", event => this.handleBoardClick(event));
    this.cursorSetters = [...root.querySelectorAll("svg")]
      .filter(svg => svg.matches(".graph"))
      .map(graph => this.connectGraph(graph));
    for (const lesson of game.lessons) this.connectLesson(lesson);
    const firstLessonNumber = root.querySelector(".lesson")?.getAttribute("data-number") ?? 1;
    this.showFrame(Number(firstLessonNumber) - 1);
  }

  get frame() {
    return this.game.frames[this.frameIndex];
  }

  /** @param {Lesson} lesson */
  findLessonSection(lesson) {
    return findElement(this.root, `.lesson[data-number="${lesson.number}"]`, HTMLElement);
  }

  /** @param {Lesson} lesson */
  connectLesson(lesson) {
    /** @param {string} action @param {string} name @param {Line} [line] */
    const connectButton = (action, name, line) => {
      findButton(this.findLessonSection(lesson), action).onclick = () => {
        this.showFrame(lesson.number - 1);
        if (line) this.showVariation(name, line);
        findElement(this.root, ".diagram", HTMLElement).scrollIntoView({ block: "nearest" });
      };
    };
    connectButton("position", "");
    connectButton("better", "Better line", lesson.better);
    connectButton("played", "Played line", lesson.played);
  }

  /** Make `graph` clickable, and return a function that moves its cursor to the frame. @param {SVGSVGElement} graph */
  connectGraph(graph) {
    const plot = findElement(graph, ".plot", SVGRectElement), cursor = appendShape(graph, "path", { class: "cursor" });
    const [left, top, width, height] = [plot.x, plot.y, plot.width, plot.height].map(length => length.baseVal.value);
    const frameWidth = width / Math.max(this.game.frames.length - 1, 1);
    graph.addEventListener("click", event => {
      const lessonNumber = event.target instanceof SVGCircleElement && Number(event.target.dataset.x);
      this.showFrame(lessonNumber ? lessonNumber - 1 : Math.round((getEventPoint(graph, event).x - left) / frameWidth));
    });
    return () => cursor.setAttribute("d", `M${left + this.frameIndex * frameWidth} ${top}v${height}`);
  }

  /** @param {string} name */
  isChecked(name) {
    return findElement(this.root, `[name=${name}]`, HTMLInputElement).checked;
  }

  /** @param {MouseEvent} event */
  handleBoardClick(event) {
    if (this.variation) return this.stepBy(1);
    const index = getClickedIndex(this.board, this.game.geometry, event);
    const candidate = this.frame.candidates.find(({ line }) => line[0][0] === index);
    if (candidate && this.isChecked("candidates")) this.showVariation("Variation", candidate.line);
  }

  /** @param {number} offset in moves */
  stepBy(offset) {
    if (!this.variation) return this.showFrame(this.frameIndex + offset);
    this.variation.moveCount = Math.min(Math.max(this.variation.moveCount + offset, 0), this.variation.line.length);
    this.render();
  }

  /** @param {number} frameIndex is clamped to the game */
  showFrame(frameIndex) {
    this.frameIndex = Math.min(Math.max(frameIndex, 0), this.game.frames.length - 1);
    this.variation = null;
    this.render();
  }

  /** @param {string} name @param {Line} line */
  showVariation(name, line) {
    this.variation = { name, line, moveCount: 1 };
    this.render();
  }

  render() {
    const { frame, variation, game: { geometry, lessons } } = this;
    const lesson = lessons.find(({ number }) => number === this.frameIndex + 1);
    if (variation) {
      const line = variation.line.slice(0, variation.moveCount), lastMove = line.at(-1);
      const vertex = lastMove ? ` · ${formatVertex(geometry, lastMove[0])}` : "";
      drawBoard(this.board, geometry, frame, { line, group: lesson?.group });
      setText(this.root, ".status", `${variation.name}: move ${line.length} of ${variation.line.length}${vertex}`);
    } else {
      drawBoard(this.board, geometry, frame, {
        ownership: this.isChecked("territory") ? frame.ownership : "",
        candidates: this.isChecked("candidates") ? frame.candidates : [],
        playedIndex: lesson?.played[0][0],
        group: lesson?.group,
      });
      setText(this.root, ".status", frame.status);
    }
    setText(this.root, ".comment", variation ? "" : frame.comment);
    findButton(this.root, "exit").hidden = !variation;
    for (const other of lessons) this.findLessonSection(other).classList.toggle("selected", other === lesson);
    for (const setCursor of this.cursorSetters) setCursor();
  }
}
