"""An object whose blocks are known, and a list of samples in it."""

from benchmarks.harness import run

NAME = "</script><b>LLVM-MCA-END"
SOURCE = f"""\
.text
.type first, @function
first:
  imul %rax, %rax
  imul %rax, %rax
  jne first
  ret
.size first, .-first
.type "{NAME}", @function
"{NAME}":
  imul %rax, %rax
  imul %rax, %rax
  ret
.size "{NAME}", .-"{NAME}"
.type store, @function
store:
  mov %rax, (%rdi)
  ret
.size store, .-store
"""
TEXT = 0x10000
IMUL = "480fafc0"
STORE = "488907"
# By offset into the text. The last is in no function.
SAMPLES = {0: 10, 4: 30, 10: 5, 11: 25, 20: 20, 0x1000: 10}


def sampled(folder):
    """The list's path."""
    source, binary, samples = folder / "known.s", folder / "known.so", folder / "samples.txt"
    source.write_text(SOURCE)
    run("gcc", "-g", "-shared", "-nostdlib", f"-Wl,-Ttext={TEXT:#x}", source, "-o", binary)
    samples.write_text("".join(f"{binary} {TEXT + at:#x}\n" * n for at, n in SAMPLES.items()))
    return samples
