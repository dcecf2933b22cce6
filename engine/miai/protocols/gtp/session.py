"""The state of one GTP connection."""

import threading
from dataclasses import dataclass, field

from miai import __version__
from miai.go.coordinates import parse_colour
from miai.go.game import Game
from miai.play.engine import Engine
from miai.play.player import Player
from miai.play.precompile import KernelLoader
from miai.protocols.bot import Bot
from miai.protocols.gtp.game_recorder import GameRecorder
from miai.protocols.gtp.transport import Transport
from miai.protocols.katago_settings import MAX_PV_LENGTH, KataGoSettings, apply_doubling_advantage

DEFAULT_SETTINGS = KataGoSettings(pv_length=MAX_PV_LENGTH)


@dataclass
class CommandContext:
    """The command that is being handled."""

    reply_id: str = ""
    argument_text: str = ""
    start_time: float = 0.0  # when the controller's clock started for it
    interrupted: threading.Event = field(default_factory=threading.Event)
    is_streaming: bool = False  # whether the first line of the reply has been sent


@dataclass
class Session:
    transport: Transport
    bot: Bot
    game: Game
    kernel_loader: KernelLoader | None = None
    recorder: GameRecorder = field(default_factory=GameRecorder)
    name: str = "miai"
    version: str = __version__
    is_pondering_enabled: bool = False
    is_live_graphics_enabled: bool = False
    is_chat_enabled: bool = False
    is_deterministic: bool = False  # if so, no move is played before the kernels are compiled
    launch_time: float | None = None
    max_playouts: int = 0  # KataGo's second visit limit; 0 if unset
    settings: KataGoSettings = DEFAULT_SETTINGS  # for reports and the doubling advantage
    last_move_end_time: float = 0.0
    last_move_game_id: str | None = None
    should_ponder: bool = False
    has_quit: bool = False
    command: CommandContext = field(default_factory=CommandContext)

    def __post_init__(self) -> None:
        self.max_visits = self.player.visits or 0
        self.name, self.version = " ".join(self.name.split()), " ".join(self.version.split())

    @property
    def player(self) -> Player:
        return self.bot.player

    @property
    def engine(self) -> Engine:
        return self.player.engine

    def wait_for_engine(self) -> Engine:
        """Wait until cached kernels are loaded. Only a deterministic session also waits for compilation."""
        if self.kernel_loader:
            self.kernel_loader.wait(self.is_deterministic)
        return self.engine

    def start_game(self, game: Game) -> None:
        self.game = game
        self.bot.reset_clocks()
        self.recorder.close_record()

    def set_visit_limits(self, max_visits: int, max_playouts: int) -> None:
        """Limit the player to the lower of the two values. 0 means no limit."""
        self.max_visits, self.max_playouts = max_visits, max_playouts
        self.player.visits = min(filter(None, (max_visits, max_playouts)), default=None)

    def get_game(self, colour: str | None) -> Game:
        """Return a copy of the game to search, with `colour` to move unless it is None."""
        game = self.game if colour is None else self.game.with_side_to_move(parse_colour(colour))
        return apply_doubling_advantage(game, self.settings, game.side_to_move)

    def stream_line(self, text: str = "") -> None:
        """Begin the reply if necessary, and send `text` as one line of it."""
        if not self.command.is_streaming:
            self.transport.write(f"={self.command.reply_id}\n")
            self.command.is_streaming = True
        if text:
            self.transport.write(text + "\n")
