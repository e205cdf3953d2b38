#!/usr/bin/python3
"""An ordinary OpenCL app that runs the launches that a JSON file describes (see harness.py).

It prints a digest of each launch's buffers, so that runs on two drivers can be compared.
"""

import hashlib
import json
import sys
from typing import Any

import numpy as np
import pyopencl as cl


def contents(buffer: dict[str, Any], seed: int) -> Any:
    count, dtype, fill = buffer["count"], np.dtype(buffer["dtype"]), buffer["fill"]
    generator = np.random.default_rng(seed)
    if isinstance(fill, list):
        return np.tile(np.array(fill, dtype), -(-count // len(fill)))[:count]
    if fill == "index":
        return np.arange(count).astype(dtype)
    if dtype.kind == "f":
        return generator.random(count, np.float32).astype(dtype)
    return generator.integers(0, fill, count, dtype)


def run(queue: Any, program: Any, launch: dict[str, Any]) -> int:
    """Returns the bytes that its buffers take, each rounded up to 256."""
    arguments, buffers = [], []
    for number, argument in enumerate(launch["arguments"]):
        if "count" in argument:
            host = contents(argument, number)
            buffer = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, host.nbytes)
            if argument["written"]:
                cl.enqueue_copy(queue, buffer, host)
            buffers.append((buffer, host))
            arguments.append(buffer)
        elif "local" in argument:
            arguments.append(cl.LocalMemory(argument["local"]))
        else:
            arguments.append(np.dtype(argument["dtype"]).type(argument["value"]))
    kernel = cl.Kernel(program, launch["kernel"])
    kernel.set_args(*arguments)
    done = cl.enqueue_nd_range_kernel(
        queue, kernel, launch["size"], launch["local"], launch["offset"]
    )
    done.wait()
    digest = hashlib.sha256()
    for buffer, host in buffers:
        cl.enqueue_copy(queue, host, buffer)
        digest.update(host)
    seconds = (done.profile.end - done.profile.start) * 1e-9
    print(
        json.dumps({"kernel": launch["kernel"], "digest": digest.hexdigest(), "seconds": seconds})
    )
    sys.stdout.flush()
    return sum(-(-host.nbytes // 256) * 256 for _, host in buffers)


def main() -> None:
    with open(sys.argv[1], encoding="utf-8") as file:
        app = json.load(file)
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    program = cl.Program(context, app["source"]).build(app["options"], cache_dir=False)
    allocated = 0
    for launch in app["launches"]:
        if launch["aligned"] and (padding := -allocated % (1 << 20)):
            allocated += cl.Buffer(context, cl.mem_flags.READ_WRITE, padding).size
        allocated += run(queue, program, launch)


if __name__ == "__main__":
    main()
