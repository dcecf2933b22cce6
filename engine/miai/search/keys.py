"""The 62-bit hashes that identify rules, positions and classes of similar positions."""

from miai.go.board import ZOBRIST, count_liberties
from miai.go.coordinates import EDGE, EMPTY, PASS, STRIDE
from miai.go.position import Position
from miai.jit import Array, kernel
from miai.search.records import BIAS_BUCKET_COUNT, NONE

WRAPAROUND = False  # kernels here use no negative index
KEY_MASK = (1 << 62) - 1
KOMI_STEPS_PER_POINT = 1024


@kernel
def mix_hash(key: int, number: int) -> int:
    """Mix `number` into `key` by one Feistel round, which is a bijection on keys."""
    key ^= number & KEY_MASK
    high, low = key >> 31, key & 0x7FFFFFFF
    return low << 31 | ((low * 0x5BD1E995 >> 15) ^ high) & 0x7FFFFFFF


@kernel
def compute_rules_salt(position: Position) -> int:
    rules = ((position.ko_rule * 2 + position.territory) * 2 + position.suicide) * 2 + position.friendly_pass
    rules += (position.stated_tax * 2 + position.has_button) << 8
    salt = mix_hash(0, (rules * STRIDE + position.board.width) * STRIDE + position.board.height)
    salt = mix_hash(salt, int(position.komi * KOMI_STEPS_PER_POINT))
    return mix_hash(salt, int(position.doubling_advantage * KOMI_STEPS_PER_POINT))


@kernel
def compute_position_key(position: Position, legal_moves: Array, rules_salt: int, with_history: bool) -> int:
    """`legal_moves` represents the ko and the superko history. `with_history` also hashes the recent moves."""
    key = position.board.hash ^ rules_salt
    for move in legal_moves:
        key ^= ZOBRIST[EMPTY, move]
    key = mix_hash(key, (position.turn * 4 + position.side_to_move) * 4 + position.passes)
    if position.has_button:
        key = mix_hash(key, position.button_holder)
    if position.territory:
        key = mix_hash(key, position.stone_balance)
    for age in range(position.recent_count if with_history else 0):
        key = mix_hash(key, ZOBRIST[EDGE, position.recent[age]])
    return key


@kernel
def compute_bias_bucket(position: Position, salt: int) -> int:
    """Hash the last two moves, and the stones and ataris within two lines of the last. NONE means no bucket."""
    board, last_move = position.board, position.recent[0]
    if position.recent_count < 2 or last_move == PASS:
        return NONE
    key = mix_hash(salt ^ ZOBRIST[position.side_to_move, last_move] ^ ZOBRIST[EDGE, position.recent[1]], board.ko)
    for row in range(-2, 3):
        for point in range(last_move + row * STRIDE - 2, last_move + row * STRIDE + 3):
            if EMPTY < board.stones[point] < EDGE:
                key ^= ZOBRIST[board.stones[point], point] >> int(count_liberties(board, point) == 1)
    return 1 + key % (BIAS_BUCKET_COUNT - 1)
