"""A small KataGo network with random weights, in any model version, with every kind of block."""

import math

import numpy as np

TRUNK, MIDDLE, HEAD = 16, 8, 4  # channel counts


class KataGoWriter:
    def __init__(self, version, binary):
        self.version, self.binary, self.rng, self.lines = version, binary, np.random.default_rng(version), []

    def write(self, text):
        self.lines.append(text.encode())

    def write_floats(self, values):
        text = " ".join(f"{value:.6f}" for value in values).encode()
        self.lines.append(b"@BIN@" + values.astype("<f4").tobytes() if self.binary else text)

    def write_tensor(self, *shape, suffix=""):
        self.write(f"tensor {' '.join(map(str, shape))} {suffix}")
        self.write_floats(self.rng.normal(0, math.prod(shape[:-1] or [10]) ** -0.5, math.prod(shape)))

    def write_conv(self, kernel_size, inputs, outputs):
        self.write_tensor(kernel_size, kernel_size, inputs, outputs, suffix="1 1")

    def write_activation(self):
        self.write("activation" + " ACTIVATION_MISH" * (self.version >= 11))

    def write_norm(self, channels, options, array_count):
        self.write(f"norm {channels} {options}")
        for _ in range(array_count):
            self.write_floats(self.rng.uniform(0.5, 1, channels))

    def write_batch_norm(self, channels):
        self.write_norm(channels, "0.001 1 1", 4)
        self.write_activation()

    def write_normalised_conv(self, kernel_size, inputs, outputs):
        self.write_batch_norm(inputs)
        self.write_conv(kernel_size, inputs, outputs)

    def write_hidden_layer(self, inputs, outputs):
        self.write_tensor(inputs, outputs)
        self.write_tensor(outputs)
        self.write_activation()

    def write_pooled_bias(self, kernel_size, outputs):
        self.write_conv(kernel_size, TRUNK, outputs)
        self.write_conv(kernel_size, TRUNK, HEAD)
        self.write_batch_norm(HEAD)
        self.write_tensor(3 * HEAD, outputs)

    def write_ordinary_block(self, channels):
        self.write("ordinary_block b")
        self.write_normalised_conv(3, channels, MIDDLE)
        self.write_normalised_conv(3, MIDDLE, channels)

    def write_convolutional_blocks(self):
        self.write_ordinary_block(TRUNK)
        self.write("gpool_block b")
        self.write_batch_norm(TRUNK)
        self.write_pooled_bias(3, MIDDLE)
        self.write_normalised_conv(3, MIDDLE, TRUNK)
        self.write("nested_bottleneck_block b 1")
        self.write_normalised_conv(1, TRUNK, MIDDLE)
        self.write_ordinary_block(MIDDLE)
        self.write_normalised_conv(1, MIDDLE, TRUNK)

    def write_attention_block(self, query_heads, key_heads, key_size, value_size, rope):
        flags = f"{rope != 'none':d} {rope == 'learnt':d}"
        self.write(f"transformer_attention_block b {query_heads} {key_heads} {key_size} {value_size} {flags}")
        self.write_norm(TRUNK, "1e-6", 1)
        for channels in (query_heads * key_size, key_heads * key_size, key_heads * value_size):
            self.write_tensor(TRUNK, channels)
        self.write_tensor(query_heads * value_size, TRUNK)
        if rope == "learnt":
            self.write_tensor(key_heads, key_size // 2, 2)
        elif rope == "fixed":
            self.write("theta 100")

    def write_transformer_blocks(self, unit_count=37):
        self.write_attention_block(4, 2, 8, 5, "learnt")
        self.write_attention_block(3, 3, 4, 20, "fixed")
        self.write_attention_block(2, 1, 6, 4, "none")
        self.write_attention_block(2, 1, 32, 32, "learnt")  # the sizes that int16 needs
        self.write(f"transformer_ffn_block b {TRUNK} {unit_count} 1")
        self.write_norm(TRUNK, "1e-6", 1)
        for shape in ((TRUNK, unit_count), (TRUNK, unit_count), (unit_count, TRUNK)):
            self.write_tensor(*shape)

    def write_trunk(self):
        has_transformer = self.version >= 17
        self.write(f"trunk {3 + 5 * has_transformer} {TRUNK} {MIDDLE} {MIDDLE} {HEAD} {HEAD}")
        self.write(f"{has_transformer:d} 0 0 0 0 0" * (self.version >= 15))
        self.write_conv(3, 22, TRUNK)
        self.write_tensor(19, TRUNK)
        self.write_convolutional_blocks()
        if has_transformer:
            self.write_transformer_blocks()
            self.write_norm(TRUNK, "1e-6 1 0", 2)
            self.write_activation()
        else:
            self.write_batch_norm(TRUNK)

    def write_policy_head(self):
        policy_count = 1 if self.version < 12 else 2 if self.version < 16 else 4
        self.write("policy" + f" {policy_count} 0 0 0" * (self.version >= 17))
        self.write_pooled_bias(1, HEAD)
        self.write_normalised_conv(1, HEAD, policy_count)
        if self.version >= 15:
            self.write_hidden_layer(3 * HEAD, HEAD)
        self.write_tensor(HEAD if self.version >= 15 else 3 * HEAD, policy_count)

    def write_value_head(self):
        self.write("value" + " 0 0 0" * (self.version >= 17))
        self.write_conv(1, TRUNK, HEAD)
        self.write_batch_norm(HEAD)
        self.write_hidden_layer(3 * HEAD, MIDDLE)
        for output_count in (3, 4 if self.version == 8 else 6):
            self.write_tensor(MIDDLE, output_count)
            self.write_tensor(output_count)
        self.write_conv(1, HEAD, 1)


def create_katago_file(version, binary):
    writer = KataGoWriter(version, binary)
    writer.write(f"random {version} 22 19" + " 20 30 20 10 40 0.25 150" * (version >= 13) + " 0" * 8 * (version >= 15))
    writer.write_trunk()
    writer.write_policy_head()
    writer.write_value_head()
    return b"\n".join(writer.lines) + b"\n"
