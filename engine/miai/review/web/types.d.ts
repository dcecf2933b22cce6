// The data that page_data.py writes. An index is row * width + column, and width * height is a pass.

interface Geometry { columns: string; height: number; stars: number[] }

/** For each move: its index, then the indices that it clears. */
type Line = number[][];

/** `stones` has one digit for each index, and `colour` is the side to move: 0 is empty, 1 Black and 2 White. */
interface BoardPosition { stones: string; colour: number; lastIndex: number | null }

interface Candidate { loss: number; line: Line }

/** `ownership` has one digit for each index, from 0 for White to 8 for Black. */
interface Frame extends BoardPosition { status: string; comment: string; ownership: string; candidates: Candidate[] }

interface Lesson { number: number; better: Line; played: Line; group: number[] }

interface Answer { line: Line; isCorrect: boolean; feedback: string }

/** The first of `answers` is the advised move. */
interface Problem {
  heading: string; geometry: Geometry; position: BoardPosition; answers: Answer[];
  source?: { title: string; url: string };
}

interface GameData { geometry: Geometry; frames: Frame[]; lessons: Lesson[]; problems: Problem[] }

/** What a board shows in addition to its position. `line` is played on the position, with numbered stones. */
interface Overlay { line?: Line; ownership?: string; candidates?: Candidate[]; playedIndex?: number; group?: number[] }
