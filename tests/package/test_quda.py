"""The library behind QUDA's interface, as tmLQCD's CMake finds it in an installation that has been moved."""

import re
import unittest

from installation import InstallationTest, snippets

PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(host C)
find_package(QUDA REQUIRED config)
add_executable(host host.c)
target_link_libraries(host PRIVATE QUDA::quda)
"""

HOST = """
#include <quda.h>

static double link[16 * 18];

int main(void) {
  for (int i = 0; i < 16 * 18; ++i) link[i] = i % 18 % 8 == 0;
  void* links[4] = {link, link, link, link};
  QudaGaugeParam param = newQudaGaugeParam();
  for (int d = 0; d < 4; ++d) param.X[d] = 2;
  param.type = QUDA_WILSON_LINKS;
  param.gauge_order = QUDA_QDP_GAUGE_ORDER;
  param.cpu_prec = QUDA_DOUBLE_PRECISION;
  param.t_boundary = QUDA_PERIODIC_T;
  initQuda(0);
  loadGaugeQuda(links, &param);
  endQuda();
}
"""


class Quda(InstallationTest):
    def test_a_host_finds_it_only_by_its_own_folder_and_runs_with_the_manuals_solvers(self):
        prefix = self.install(components=("core", "quda")).rename(self.folder / "moved here")
        (package,) = prefix.glob("lib*/**/trefoil-quda")
        (self.folder / "CMakeLists.txt").write_text(PROJECT)
        (self.folder / "host.c").write_text(HOST)
        (solvers,) = snippets("json", "tmlqcd.md")
        (self.folder / "solvers.json").write_text(solvers)

        self.shell(f"cmake -B build '-DCMAKE_PREFIX_PATH={prefix}' || true", prefix)
        self.assertNotIn("trefoil-quda", (self.folder / "build" / "CMakeCache.txt").read_text())

        self.shell(f"cmake -B build '-DQUDA_ROOT={package}' && cmake --build build", prefix)
        log = self.shell("TREFOIL_QUDA_BACKEND=cpu TREFOIL_QUDA_SOLVERS=solvers.json build/host", prefix)
        for phrase in ("This is Trefoil", "and then by solvers.json", "The backend is cpu", "Trefoil took"):
            self.assertIn(phrase, log)

        exported = self.shell(f"nm -D --defined-only -j '{package}/lib/libquda.so'", prefix).split()
        declared = re.findall(r"(?m)^\w+\*? (\w*Quda\w*)\(", (package / "include" / "quda.h").read_text())
        self.assertEqual((sorted(exported), len(declared)), (sorted(declared), 27))


if __name__ == "__main__":
    unittest.main()
