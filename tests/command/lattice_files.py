"""Lattice files, written and read from the formats' descriptions, with no code of Trefoil's.

A gauge field is {(x, y, z, t): [U_x, U_y, U_z, U_t]}, and a link is its nine numbers, row by row.
"""

import copy
import functools
import itertools
import random
import struct
import zlib


def sites(extents):
    """x fastest."""
    return [site[::-1] for site in itertools.product(*map(range, extents[::-1]))]


def shifted(site, direction, step, extents):
    return tuple((x + step * (d == direction)) % extents[d] for d, x in enumerate(site))


def dot(a, b):
    return sum(x.conjugate() * y for x, y in zip(a, b, strict=True))


def random_link(generator):
    def unit(row):
        return [z / abs(dot(row, row)) ** 0.5 for z in row]

    a, b = ([complex(generator.gauss(0, 1), generator.gauss(0, 1)) for _ in range(3)] for _ in range(2))
    a = unit(a)
    for _ in range(2):
        b = unit([y - dot(a, b) * x for x, y in zip(a, b, strict=True)])
    return a + b + [(a[j] * b[k] - a[k] * b[j]).conjugate() for j, k in ((1, 2), (2, 0), (0, 1))]


def product(u, v):
    return [u[i] * v[j] + u[i + 1] * v[j + 3] + u[i + 2] * v[j + 6] for i in (0, 3, 6) for j in range(3)]


def pack(numbers, bits=64, order=">"):
    reals = [part for z in numbers for part in (z.real, z.imag)]
    return struct.pack(f"{order}{len(reals)}{'d' if bits == 64 else 'f'}", *reals)


def unpack(data, bits=64):
    reals = struct.unpack(f">{len(data) * 8 // bits}{'d' if bits == 64 else 'f'}", data)
    return list(map(complex, reals[::2], reals[1::2]))


def words(data, order):
    return struct.unpack(f"{order}{len(data) // 4}I", data)


def rotated_sums(values):
    sums = [0, 0]
    for n, value in enumerate(values):
        for i, period in enumerate((29, 31)):
            sums[i] ^= (value << n % period | value >> 32 - n % period) & 0xFFFFFFFF
    return sums


def scidac_sums(data, extents):
    size = len(data) // len(sites(extents))
    return rotated_sums(zlib.crc32(data[start : start + size]) for start in range(0, len(data), size))


def checksum_xml(data, extents):
    return "<suma>{:08x}</suma><sumb>{:08x}</sumb>".format(*scidac_sums(data, extents)).encode()


def extent_tags(extents):
    return "".join(f"<l{axis}>{n}</l{axis}>" for axis, n in zip("xyzt", extents, strict=True))


def lime(records):
    """From pairs of a type and its contents."""
    return b"".join(
        struct.pack(">IHHQ128s", 0x456789AB, 1, 0xC000, len(data), kind.encode()) + data + bytes(-len(data) % 8)
        for kind, data in records
    )


def lime_records(contents):
    records = []
    start = 0
    while start < len(contents):
        magic, _, _, size, kind = struct.unpack_from(">IHHQ128s", contents, start)
        assert magic == 0x456789AB
        records.append((kind.rstrip(b"\0").decode(), contents[start + 144 : start + 144 + size]))
        start += 144 + size + -size % 8
    return records


def payloads(path, kind):
    return [data for found, data in lime_records(path.read_bytes()) if found == kind]


def fermion_file(fields, extents, bits=64):
    """As tmLQCD writes sources."""
    records = []
    for field in fields:
        data = pack(field, bits)
        records += [
            ("etmc-source-format", f"<precision>{bits}</precision>{extent_tags(extents)}".encode()),
            ("scidac-binary-data", data),
            ("scidac-checksum", checksum_xml(data, extents)),
        ]
    return lime(records)


def scidac_file(extents):
    return lime([("scidac-private-file-xml", "<dims>{} {} {} {} </dims>".format(*extents).encode())])


def scidac_field(numbers, extents, datatype, spins=1, kind="scidac-binary-data"):
    """In 32 bits."""
    data = pack(numbers, 32)
    xml = (
        f"<datatype>{datatype}</datatype><precision>F</precision><colors>3</colors><spins>{spins}</spins>"
        f"<typesize>{len(data) // len(sites(extents))}</typesize><datacount>1</datacount>"
    )
    checksum = checksum_xml(data, extents)
    return lime([("scidac-private-record-xml", xml.encode()), (kind, data), ("scidac-checksum", checksum)])


class Gauge:
    """A random field. Each format's method gives the contents of a file."""

    def __init__(self, extents):
        generator = random.Random(1)
        self.extents = extents
        self.links = {site: [random_link(generator) for _ in range(4)] for site in sites(extents)}

    @classmethod
    def from_ildg(cls, path, extents):
        numbers = iter(unpack(*payloads(path, "ildg-binary-data")))
        return cls(extents).changed(lambda *_: list(itertools.islice(numbers, 9)))

    def changed(self, change):
        """A field whose links have passed through change(site, direction, link)."""
        field = copy.copy(self)
        vars(field).pop("plaquette", None)
        field.links = {site: [change(site, d, u) for d, u in enumerate(links)] for site, links in self.links.items()}
        return field

    @functools.cached_property
    def plaquette(self):
        def corner(site, d, e):
            return product(self.links[site][d], self.links[shifted(site, d, 1, self.extents)][e])

        planes = list(itertools.combinations(range(4), 2))
        total = sum(dot(corner(site, e, d), corner(site, d, e)).real for site in self.links for d, e in planes)
        return total / (18 * len(self.links))

    def data(self, bits=64, order=">", rows=3, directions=(0, 1, 2, 3)):
        return pack([z for u in self.links.values() for d in directions for z in u[d][: 3 * rows]], bits, order)

    def ildg(self, bits=64, rows=3, field="su3gauge", checksum=True, before=()):
        data = self.data(bits, rows=rows)
        xml = f"<field>{field}</field><rows>{rows}</rows><precision>{bits}</precision>{extent_tags(self.extents)}"
        after = [("scidac-checksum", checksum_xml(data, self.extents))] if checksum else []
        return lime([*before, ("ildg-format", xml.encode()), ("ildg-binary-data", data), *after])

    def scidac(self, bits=64):
        data = self.data(bits)
        return lime(
            [
                ("scidac-private-file-xml", "<dims>{} {} {} {} </dims>\0".format(*self.extents).encode()),
                ("scidac-private-record-xml", b"<recordtype>1</recordtype><precision>F</precision>"),
                ("scidac-binary-data", b"not a field"),
                ("scidac-checksum", b"<suma>1</suma><sumb>2</sumb>"),
                ("scidac-private-record-xml", f"<precision>{'D' if bits == 64 else 'F'}</precision>".encode()),
                ("scidac-binary-data", data),
                ("scidac-checksum", checksum_xml(data, self.extents)),
            ]
        )

    def nersc(self, bits=64, order=">", rows=3, **changes):
        """A change to None leaves the key out."""
        data = self.data(bits, order, rows)
        keys = {
            "DATATYPE": "4D_SU3_GAUGE" if rows == 2 else "4D_SU3_GAUGE_3x3",
            **{f"DIMENSION_{d + 1}": n for d, n in enumerate(self.extents)},
            "CREATOR": "a=b",
            "CHECKSUM": f"{sum(words(data, order)) % 2**32:x}",
            "PLAQUETTE": f"{self.plaquette:.10f}",
            "FLOATING_POINT": f"IEEE{bits}{'BIG' if order == '>' else 'LITTLE'}",
        } | changes
        lines = "".join(f"{key}  = {value}\n" for key, value in keys.items() if value is not None)
        return f"BEGIN_HEADER\n{lines}END_HEADER\n".encode() + data

    def milc(self, order="<", site_order=0):
        data = self.data(32, order)
        sums = rotated_sums(words(data, order))
        return struct.pack(f"{order}5i64si2I", 20103, *self.extents, b"a date", site_order, *sums) + data

    def ddalphaamg(self):
        return struct.pack("<4id", *self.extents[::-1], 3 * self.plaquette) + self.data(64, "<", 3, (3, 2, 1, 0))

    def openqcd(self):
        nx, ny, nz, nt = self.extents
        numbers = []
        for t, x, y, z in itertools.product(range(nt), range(nx), range(ny), range(nz)):
            if (x + y + z + t) % 2 == 1:
                for d in (3, 0, 1, 2):
                    numbers += self.links[x, y, z, t][d] + self.links[shifted((x, y, z, t), d, -1, self.extents)][d]
        return struct.pack("<4id", nt, nx, ny, nz, 3 * self.plaquette) + pack(numbers, 64, "<")
