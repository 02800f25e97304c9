"""Where a test runs: how inputs get there, how results come back, and the settings to try."""

import numpy as np

import ndfold as nf


class Cpu:
    name = "cpu"

    def place(self, array):
        return array

    def fetch(self, result):
        return np.asarray(result)

    def settings(self, threads):
        """Puts each setting in force in turn, and yields its description."""
        for instruction_set in nf.instruction_sets():
            nf.cap_instruction_set(instruction_set)
            for count in threads:
                nf.set_num_threads(count)
                yield f"{instruction_set}, {count} threads"


class Cuda:
    name = "cuda"

    def place(self, array):
        return nf.asarray(array).to("cuda")

    def fetch(self, result):
        return np.asarray(result.to("cpu"))

    def settings(self, _threads):
        yield self.name


def available():
    return [Cpu(), Cuda()] if nf.cuda.device_count() else [Cpu()]
