"""Run a table of instructions on one thread, or on several that share each instruction's units.

The units are grouped into *tasks*, numbered through the whole table. A thread claims the next task with an atomic
increment, and starts it once all tasks of earlier instructions are complete. Threads can join or leave at any time.
"""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from llvmlite import ir

from miai.jit import Array, Record, field
from miai.network.backends.cpu.compiler import KERNEL_TYPE, compile_kernel
from miai.network.backends.cpu.emitter import INT64, Emitter, Pointer, Value, Variable
from miai.network.backends.cpu.instruction import Instruction, allocate_aligned, load_instruction
from miai.network.backends.cpu.program import Program

NO_TASK, PAST_LAST_TASK = 0, 2**62  # task numbers start at 1
MAX_SPINS = 500_000  # several tasks' time: a longer wait means that another thread has been preempted
SLEEP_SECONDS = 0.0001


class Execution(Record):
    """The shared state of one evaluation. The two counters come first, and start at 1."""

    claimed_tasks: int = field(np.int64)
    completed_tasks: int = field(np.int64)
    instructions: int = field(np.uint64)
    instruction_count: int = field(np.int64)
    withdrawal_flag: int = field(np.uint64)  # points to an int64; while it is not 0, helper threads leave


def emit_task_loop(
    code: Emitter, address: Pointer, scratch: Pointer, count: Value, resumed_task: Value, is_helper: Value
) -> None:
    """Return NO_TASK when done, or the claimed task that it timed out waiting for, to be passed as `resumed_task`."""
    execution, claimed, completed = address.load_record(Execution.dtype), address.cast(INT64), address.cast(INT64) + 1
    task, first_task, end_task = map(Variable, (resumed_task, code.create_integer(1), code.create_integer(1)))
    with code.when(resumed_task.equals(NO_TASK)):
        task.value = claimed.increment_atomic()

    def wait_for_earlier_tasks() -> None:
        spins = Variable(code.create_integer(0))
        for _ in code.loop_while(lambda: completed.load_atomic() < first_task.value):
            spins.value += 1
            with code.when(spins.value > MAX_SPINS):
                code.return_value(task.value)

    for index in code.range(0, execution.instruction_count):
        instruction_address = execution.instructions.cast(ir.IntType(8)) + index * Instruction.dtype.itemsize
        instruction = load_instruction(instruction_address)
        unit_count, task_size = (
            instruction.fixed_units + count * instruction.units_per_position,
            instruction.units_per_task,
        )
        end_task.value += (unit_count + task_size - 1) // task_size
        for _ in code.loop_while(lambda: task.value < end_task.value):
            wait_for_earlier_tasks()
            start = (task.value - first_task.value) * task_size
            arguments = (instruction_address, scratch, count, start, (start + task_size).minimum(unit_count))
            kernel = code.builder.inttoptr(instruction.kernel.ir, KERNEL_TYPE.as_pointer())
            code.builder.call(kernel, [argument.ir for argument in arguments])
            completed.increment_atomic()
            with code.when((is_helper & execution.withdrawal_flag.load_atomic()).differs_from(0)):
                code.return_value(NO_TASK)
            task.value = claimed.increment_atomic()
        first_task.value = end_task.value
    wait_for_earlier_tasks()


def run_instructions(instructions: Array, scratch_address: int, position_count: int) -> None:
    """Run a contiguous table of instructions on the calling thread alone."""
    withdrawal_flag = np.zeros(1, np.int64)
    execution = _create_execution(instructions, withdrawal_flag)
    compile_kernel(emit_task_loop).call(execution.ctypes.data, scratch_address, position_count, NO_TASK, False)


def _create_execution(instructions: Array, withdrawal_flag: Array) -> Array:
    state = (1, 1, instructions.ctypes.data, instructions.size, withdrawal_flag.ctypes.data)
    return np.array([state], Execution.dtype)


@dataclass(eq=False)
class Job:
    program: Program
    position_count: int
    execution: Array  # of one Execution
    helper_count: int = 0


class Executor:
    """Runs a program in each calling thread. Helper threads join in while fewer than `threads` threads are busy."""

    def __init__(self, threads: int) -> None:
        self._run_task_loop = compile_kernel(emit_task_loop).call
        self._threads, self._helper_count = threads, 0
        self._jobs: list[Job] = []
        self._lock, self._helpers = threading.Lock(), ThreadPoolExecutor(threads, "network")
        self._withdrawal_flag = np.zeros(1, np.int64)

    def run_program(self, program: Program, scratch: Array, position_count: int) -> None:
        job = Job(program, position_count, _create_execution(program.instructions, self._withdrawal_flag))
        try:
            with self._lock:
                self._jobs.append(job)
                self._balance_helpers()
            self._run_tasks(job, scratch, is_helper=False)
        finally:
            job.execution["claimed_tasks"] = job.execution["completed_tasks"] = (
                PAST_LAST_TASK  # in case of an interrupt
            )
            with self._lock:
                self._jobs.remove(job)
                self._balance_helpers()

    def _run_tasks(self, job: Job, scratch: Array, is_helper: bool) -> None:
        task, arguments = NO_TASK, (job.execution.ctypes.data, scratch.ctypes.data, job.position_count)
        while (task := self._run_task_loop(*arguments, task, is_helper)) != NO_TASK:
            time.sleep(SLEEP_SECONDS)

    def _balance_helpers(self) -> None:
        """Start helpers on the idle cores, or make helpers withdraw if there are too many. Needs the lock."""
        idle_cores = self._threads - len(self._jobs) - self._helper_count
        self._withdrawal_flag[0] = idle_cores < 0
        for _ in range(idle_cores if self._jobs else 0):
            job = min(self._jobs, key=attrgetter("helper_count"))
            self._helpers.submit(self._help_with_job, job)
            job.helper_count += 1
            self._helper_count += 1

    def _help_with_job(self, job: Job) -> None:
        try:
            self._run_tasks(job, allocate_aligned(job.program.scratch_size), is_helper=True)
        finally:
            with self._lock:
                job.helper_count -= 1
                self._helper_count -= 1
                self._balance_helpers()
