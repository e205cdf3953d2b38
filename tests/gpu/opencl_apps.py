"""Small pyopencl apps, each given as its kernels' source and the Python that follows the set-up."""

import textwrap

from benchmarks.harness import PYTHON, record, result

SET_UP = """
import os, numpy as np, pyopencl as cl
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
def buffer(host):
    return cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.ascontiguousarray(host))
def zeros(count):
    return buffer(np.zeros(count, np.int32))
def build(source, options=""):
    program = cl.Program(context, source).build(options)
    globals().update({kernel.function_name: kernel for kernel in program.all_kernels()})
"""


def command(source, script):
    built = f"build({source!r})\n" if source else ""
    return [PYTHON, "-c", SET_UP + built + textwrap.dedent(script) + "\nqueue.finish()"]


def report(folder, source, script, *flags, recording=()):
    return result("report", record(folder, command(source, script), *recording), *flags)


def findings(document, rule):
    return [x for launch in document["launches"] for x in launch["advice"] if x["rule"] == rule]
