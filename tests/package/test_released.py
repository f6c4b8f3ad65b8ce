"""What users wrote for each release in tests/released builds and runs against this one, unchanged."""

import re
import shutil
import subprocess
import unittest

from installation import ROOT, STRICT_C, InstallationTest

RELEASES = sorted(path for path in (ROOT / "tests" / "released").iterdir() if path.is_dir())
C_HEADERS = ("framework/include/trefoil.h", "plugins/slater/include/trefoil_slater.h")
FUNCTION = r"(?m)^(?!typedef)\w[\w *]*?\b(trefoil_\w+)\([^;]*;"


def declarations(root):
    """The C headers under `root`, without their comments."""
    return re.sub(r"(?s)/\*.*?\*/", "", "".join((root / header).read_text() for header in C_HEADERS))


def comparison(released):
    """A C program that compiles and links only if today's headers and libraries keep the released declarations."""
    lines = ["#include <trefoil_slater.h>"]

    def require(condition):
        lines.append(f'_Static_assert({condition}, "");')

    for body, name in re.findall(r"typedef struct \w+ (\{[^}]*\}) (\w+);", released):
        old = f"struct released_{name}"
        lines.append(f"{old} {body};")
        require(f"sizeof({old}) == sizeof({name})")
        for member in re.findall(r"(\w+)(?:\[\d+\])?;", body):
            require(f"offsetof({old}, {member}) == offsetof({name}, {member})")
            types = (f"__typeof__((({struct}*)0)->{member})" for struct in (old, name))
            require(f"__builtin_types_compatible_p({', '.join(types)})")
    for body in re.findall(r"enum (?:\w+ )?(\{[^}]*\})", released):
        lines.append(f"enum {body.replace('TREFOIL_', 'RELEASED_')};")
        for constant in re.findall(r"TREFOIL_(\w+)", body):
            require(f"(int)RELEASED_{constant} == (int)TREFOIL_{constant}")

    # C accepts a second declaration only if it has the same type.
    lines += re.findall(r"typedef [^;{]*;", released)
    functions = list(re.finditer(FUNCTION, released))
    lines.append(f"void (*functions[])(void) = {{{', '.join(f'(void (*)(void)){f[1]}' for f in functions)}}};")
    lines += [function[0] for function in functions]
    return "\n".join([*lines, "int main(void) { return 0; }\n"])


class Released(InstallationTest):
    def setUp(self):
        self.assertTrue(RELEASES)
        self.prefix = self.install(components=["core"])

    def compare(self, released, status=0):
        (self.folder / "compare.c").write_text(comparison(released))
        script = "cc compare.c $(pkg-config --cflags --libs trefoil) -ltrefoil_slater -o compare && ./compare"
        return self.shell(STRICT_C + script, self.prefix, status)

    def test_the_c_functions_structs_and_constants_are_as_released(self):
        for release in RELEASES:
            released = declarations(release)
            self.assertEqual(set(re.findall(FUNCTION, released)), set(re.findall(r"\b(trefoil_\w+)\(", released)))
            self.compare(released)

    def test_the_comparison_notices_each_kind_of_change(self):
        released = declarations(RELEASES[0])
        for now, then in (
            ("int converged;\n  int iterations;", "int iterations;\n  int converged;"),
            ("double max_drift;", ""),
            ("size_t sites;", "double sites;"),
            ("TREFOIL_EVEN, TREFOIL_ODD", "TREFOIL_ODD, TREFOIL_EVEN"),
            ("const char* pointer, double value", "const char* pointer, float value"),
            ("(*trefoil_monitor)(void* user,", "(*trefoil_monitor)("),
            ("trefoil_stream(", "trefoil_removed("),
        ):
            with self.subTest(now):
                self.assertIn(now, released)
                self.compare(released.replace(now, then), status=1)

    def test_the_c_programs_run(self):
        for release in RELEASES:
            self.check_c_examples(self.prefix, f"{STRICT_C}EXAMPLES='{release}/docs/examples'\n", release)

    def test_a_c_program_that_was_linked_against_release_0_1_runs(self):
        """That library had the name libtrefoil.so, and its symbols had no versions."""
        first = RELEASES[0]
        names = re.findall(FUNCTION, declarations(first))
        (self.folder / "then.c").write_text("".join(f"void {name}(void) {{}}\n" for name in names))
        script = f"""
            mkdir then && cc -shared -fPIC then.c -Wl,-soname,libtrefoil.so -o then/libtrefoil.so
            cc '{first}/docs/examples/host/trajectory.c' -I'{first}/framework/include' -Lthen -ltrefoil -lm -o linked
            LD_LIBRARY_PATH=$(pkg-config --variable=libdir trefoil) ./linked"""
        self.assertIn('"delta_h"', self.shell(script, self.prefix))

    def test_the_example_plugins_build_pass_verify_and_give_the_right_answers(self):
        for release in RELEASES:
            for name, source in (("template", "tools/plugin_template"), ("staggered", "docs/examples/staggered")):
                shutil.rmtree(self.folder / name, ignore_errors=True)
                shutil.copytree(release / source, self.folder / name)
                quick = "-DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE=-O1"
                self.build(f"cmake -S {name} -B {name}/build {quick} && cmake --build {name}/build", self.prefix)
            script = """
                ctest --test-dir template/build --output-on-failure --no-tests=error
                export TREFOIL_PLUGIN_PATH=$PWD/staggered/build/plugins
                trefoil verify staggered/job.json
                for job in free job; do trefoil run staggered/$job.json --report $job.report.json; done"""
            self.shell(script, self.prefix)
            self.check_staggered_reports()


class Guard(InstallationTest):
    def test_the_libraries_have_a_soversion_and_export_only_their_own_symbols(self):
        prefix = self.install(components=["core"])
        functions = set()
        for name in ("libtrefoil", "libtrefoil_slater"):
            (library,) = prefix.rglob(f"{name}.so")
            self.assertIn(f"soname: [{name}.so.0]", subprocess.check_output(["readelf", "-d", library], text=True))
            listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
            symbols = re.findall(r"(?m)^\w+ [^A] ([^@\n]+)", listing)
            functions |= {symbol for symbol in symbols if not symbol.startswith("_Z")}
            self.assertEqual([symbol for symbol in symbols if not re.match(r"trefoil_|_Z\w{0,12}7trefoil", symbol)], [])
            self.assertIn("_ZTIN7trefoil10InputErrorE", symbols)
        self.assertEqual(functions, set(re.findall(FUNCTION, declarations(ROOT))))

    def test_the_macros_the_library_and_the_package_state_one_version(self):
        (self.folder / "version.c").write_text(
            "#include <stdio.h>\n#include <trefoil.h>\n"
            'int main(void) { printf("%d.%d.%d %s %s\\n", TREFOIL_VERSION_MAJOR, TREFOIL_VERSION_MINOR,'
            " TREFOIL_VERSION_PATCH, TREFOIL_VERSION, trefoil_version()); }"
        )
        script = "cc version.c $(pkg-config --cflags --libs trefoil) && ./a.out && pkg-config --modversion trefoil"
        versions = self.shell(script, self.install(components=["core"])).split()
        self.assertEqual(versions, 4 * versions[:1])

    def test_a_plugin_built_with_other_headers_or_another_fmt_is_refused_by_name(self):
        prefix = self.install("edited", ["core"])
        (self.folder / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.22)\nproject(empty LANGUAGES CXX)\n"
            "find_package(trefoil REQUIRED)\ntrefoil_add_plugin(empty)\n"
        )
        verdict = "cmake --build empty && trefoil plugins --plugin-path empty/plugins"
        self.assertRegex(self.build(f"cmake -S . -B empty && {verdict}", prefix), "empty +usable")

        header = prefix / "include" / "trefoil" / "field" / "field.hpp"
        installed = header.read_text()
        header.write_text(installed + "// edited\n")
        refusal = r"empty\.so was built with {0}, and this Trefoil with {1}; rebuild it"
        self.assertRegex(self.shell(verdict, prefix), refusal.format(r"headers \w+", r"headers \w+"))

        header.write_text(installed)
        found = re.search(r"TREFOIL_FMT_INCLUDE:PATH=(.*)", (self.folder / "empty" / "CMakeCache.txt").read_text())[1]
        for path in shutil.copytree(f"{found}/fmt", self.folder / "other" / "fmt").glob("*.h"):
            path.write_text(re.sub(r"#define FMT_VERSION \d+", "#define FMT_VERSION 80011", path.read_text()))
        outcome = self.build(f"cmake -S . -B empty -DTREFOIL_FMT_INCLUDE=$PWD/other && {verdict}", prefix)
        self.assertRegex(outcome, refusal.format(r"fmt 8\.0\.11", r"fmt [\d.]+"))


if __name__ == "__main__":
    unittest.main()
