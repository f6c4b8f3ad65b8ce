"""Writes the inputs that the fuzzers start from: seeds.py FOLDER gives FOLDER/TARGET/NUMBER."""

import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(TESTS / "command"))

from lattice_files import Gauge, fermion_file, payloads, scidac_field, scidac_file  # noqa: E402

SAMPLES = TESTS / "data" / "version_1"
SMALL = (2, 2, 2, 2)


def sample(name):
    return (SAMPLES / name).read_bytes()


def archive(name):
    return [sample(name), *payloads(SAMPLES / name, "trefoil-archive")]


def seeds():
    field = Gauge(SMALL)
    opened = Gauge((2, 2, 2, 4)).changed(lambda site, d, u: [0j] * 9 if (site[3], d) == (3, 3) else u)
    signed = field.changed(lambda site, d, link: [-z for z in link] if site[d] == 1 else link)
    notes = [
        ("xlf-info", b"plaquette = 0.5\n trajectory nr = 3\n beta = 6"),
        ("trefoil-provenance", b'<t:chain a="b">c<!-- d --></t:chain><action><![CDATA[e]]>&#61;</action>'),
    ]
    spinor = scidac_file(SMALL) + scidac_field([1j] * 192, SMALL, "Lattice", spins=4, kind="ildg-binary-data")
    return {
        "job": [path.read_bytes() for path in sorted((TESTS.parent / "docs" / "examples").glob("*.json"))]
        + [b"\xef\xbb\xbf// a\r\n/* b */" + sample("job.json")],
        "campaign": [path.read_bytes() for path in sorted((TESTS / "fuzz" / "campaigns").glob("*.json"))],
        "set": [
            b"/nodes/M/mu=0.02\n/nodes/U/start=cold\n/nodes/U/lattice/3=4.0",
            b'/tasks/-={"type": "plaquette", "gauge": "U"}\n/nodes/mg/levels/0/block=[1,1,2,2]',
            b'/nodes/a~1b={"type": "cg", "tolerance": 1e-3}\n/nodes/M/boundary=[0.5,"periodic",0,1]',
        ],
        "ildg": [
            field.ildg(32, 2),
            field.ildg(32, checksum=False),
            field.scidac(32),
            sample("gauge.ildg"),
            signed.ildg(32) + b"\n",
            field.ildg(32, 2, before=notes) + spinor + field.ildg(32, 2),
        ],
        "nersc": [
            field.nersc(32, rows=2),
            field.nersc(64, "<", 2, FLOATING_POINT="IEEE64"),
            sample("gauge.nersc"),
            signed.nersc(32, BOUNDARY_4="antiperiodic", SEQUENCE_NUMBER=3, TREFOIL_ACTION="a&#61;b") + b"\n",
        ],
        "milc": [field.milc("<"), field.milc(">")],
        "openqcd": [field.openqcd(), field.ddalphaamg(), Gauge((4, 2, 2, 2)).openqcd(), opened.openqcd()],
        "fermions": [
            sample("propagator.lime"),
            sample("tmlqcd.lime"),
            fermion_file([[1j] * 16] * 3, SMALL, 32),
            spinor,
        ],
        "eigenvectors": [sample("eigenvectors.lime")],
        "setup": archive("setup.lime"),
        "checkpoint": archive("checkpoint.ildg"),
        "import": [path.read_bytes() for path in sorted((TESTS / "data" / "import").glob("*.input"))],
        "history": [sample("history.jsonl"), b'{"trajectory":1,"chain":"0f"}\n{"trajectory":2}\n{"traj'],
    }


if __name__ == "__main__":
    for target, inputs in seeds().items():
        folder = Path(sys.argv[1]) / target
        folder.mkdir(parents=True, exist_ok=True)
        for number, contents in enumerate(inputs):
            (folder / str(number)).write_bytes(contents)
