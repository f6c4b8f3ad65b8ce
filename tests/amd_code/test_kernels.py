"""What the kernels ask of an AMD card, by the metadata of their code objects. It runs no kernel."""

import math
import os
import re
import subprocess
import unittest
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Kernel:
    card: str
    name: str
    registers: int
    scratch: int
    shared: int
    threads: int
    calls: int

    @property
    def waves(self):
        """On each of a compute unit's four SIMD units, which have 512 registers a lane and share 64 KiB."""
        by_registers = 512 // (8 * math.ceil(max(self.registers, 1) / 8))
        by_memory = math.ceil(65536 // max(self.shared, 1) * math.ceil(self.threads / 64) / 4)
        return min(by_registers, by_memory, 8)


def kernels_in(path):
    code, metadata = path.read_text().split(".amdgpu_metadata")[:2]
    bodies = dict(re.findall(r"(?ms)^(\w+): +; @\1$(.*?)^\.Lfunc_end", code))
    entries = [
        dict(re.findall(r"(?m)^    \.(\w+): +(\S+)$", entry)) for entry in metadata.split("  - .agpr_count:")[1:]
    ]
    mangled = [entry["name"] for entry in entries]
    names = subprocess.run(["c++filt", "-p"], input="\n".join(mangled), capture_output=True, text=True, check=True)
    for entry, name in zip(entries, names.stdout.splitlines(), strict=True):
        sizes = ("vgpr_count", "private_segment_fixed_size", "group_segment_fixed_size", "max_flat_workgroup_size")
        short = re.sub(r"(\w+|\(anonymous namespace\))::", "", name)
        calls = bodies[entry["name"]].count("s_swappc")
        yield Kernel(path.suffixes[-2][1:], short, *(int(entry[key]) for key in sizes), calls)


KERNELS = [kernel for path in os.environ["TREFOIL_AMD_ASSEMBLY"].split(":") for kernel in kernels_in(Path(path))]

# The quenched heatbath, the orbitals of an example, and two of Slater's kernels for complex numbers in double.
COLD = r"UpdateLinks|HermiteFunctions|eliminate_panel|multiply_tiles<Cx<double>"


class AmdCode(unittest.TestCase):
    def test_no_kernel_calls_a_function(self):
        self.assertEqual({kernel.card for kernel in KERNELS}, {"gfx90a", "gfx942"})
        self.assertEqual([kernel for kernel in KERNELS if kernel.calls > 0], [])

    def test_hot_kernels_have_no_scratch_and_two_waves(self):
        hot = [kernel for kernel in KERNELS if not re.search(COLD, kernel.name)]
        self.assertEqual([kernel for kernel in hot if kernel.scratch > 0 or kernel.waves < 2], [])

    def test_the_hop_of_one_flavour_in_single_and_half_has_four_waves(self):
        pattern = r"site_loop<.*PassKernel<(Floating<float>|Fixed<true>), [69], 1>"
        hops = [kernel for kernel in KERNELS if re.match(pattern, kernel.name)]
        self.assertEqual(len(hops), 14)
        self.assertEqual([kernel for kernel in hops if kernel.waves < 4], [])
