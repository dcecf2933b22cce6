"""The CPU back end: SIMD kernels that Python functions emit as LLVM IR, and a program that schedules them."""
