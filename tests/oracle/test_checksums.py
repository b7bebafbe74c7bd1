"""A changed byte in a member of a zip archive is an error, in every format that is one."""

import io
import struct
import zipfile

import numpy
import torch
import torchscript
from export_support import OLDER, feature
from harness import TorchcError
from samples import IS_OLD, MAPPED, FileCase


def members_in(content):
    """The name of each member that is not empty, and the range of its bytes."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for member in archive.infolist():
            lengths = struct.unpack_from("<2H", content, member.header_offset + 26)
            start = member.header_offset + 30 + sum(lengths)
            if member.file_size > 0:
                yield member.filename, range(start, start + member.compress_size)


def changed(content, position):
    return content[:position] + bytes([content[position] ^ 1]) + content[position + 1 :]


class Checksums(FileCase):
    def scripted(self):
        torchscript.script(torch.nn.Linear(MAPPED, 1)).save(str(self.folder / "model.pt"))
        return (self.folder / "model.pt").read_bytes()

    def noticed_members(self, content, load):
        """Those in which a change is an error. In any other, it must make no difference."""

        def outcome(data):
            state = load(self.write("changed", data))
            return self.state_dict(state), self.metadata(state)

        tensors, metadata = outcome(content)
        noticed = set()
        for name, positions in members_in(content):
            try:
                actual = outcome(changed(content, positions[len(positions) * 9 // 10]))
            except TorchcError as error:
                self.assertRegex(str(error), "^TCH_ERR_FORMAT: .*damaged", name)
                noticed.add(name.split("/", 1)[-1])
            else:
                self.assert_identical(actual[0], tensors)
                self.assertEqual(actual[1], metadata)
        return noticed

    def model_state(self, path):
        return self.c.model_state(self.c.model_load(path))

    def test_each_member_of_a_file_of_weights(self):
        tensors = {"small": torch.rand(3), "large": torch.rand(MAPPED)}
        note = "long enough to be most of its member " * 9
        torch.save(tensors | {"note": note}, self.folder / "a.pt")
        numpy.savez(self.folder / "a.npz", note=note, **tensors)
        numpy.savez_compressed(self.folder / "b.npz", note=note, small=tensors["small"])
        self.write("script.pt", self.scripted())
        for name, expected in {
            "a.pt": {"data.pkl", "data/0", "data/1"},
            "a.npz": {"note.npy", "small.npy", "large.npy"},
            "b.npz": {"note.npy", "small.npy"},
            "script.pt": {"data.pkl", "data/0", "data/1"},
        }.items():
            content = (self.folder / name).read_bytes()
            for load in (
                self.c.state_load,
                self.c.state_load_copy,
                lambda path: self.from_memory(path.read_bytes()),
            ):
                with self.subTest(name):
                    self.assertLessEqual(expected, self.noticed_members(content, load))

    def test_each_member_of_a_torchscript_model(self):
        noticed = self.noticed_members(self.scripted(), self.model_state)
        self.assertLessEqual({"data.pkl", "constants.pkl", "data/0", "data/1"}, noticed)
        self.assertTrue(any(name.endswith(".py") for name in noticed))

    def test_each_member_of_an_exported_program(self):
        for path, expected in {
            feature("perceptron"): {"models/model.json", "data/weights/weight_0"},
            OLDER / "2.6/tied.pt2": {"serialized_state_dict.pt"},
            OLDER / "2.8/tied.pt2": {"models/model.json", "data/weights/model.pt"},
        }.items():
            noticed = self.noticed_members(path.read_bytes(), self.model_state)
            self.assertLessEqual(expected, noticed)

    def test_any_byte_of_a_large_tensor_on_one_thread_or_two(self):
        tensor = torch.randint(256, (3 * 2**20 + 5,), dtype=torch.uint8)
        content = self.save({"t": tensor}, "a.pt").read_bytes()
        positions = dict(members_in(content))["archive/data/0"]
        for threads in (1, 2):
            self.c.scope_set_threads(threads)
            self.assertTrue(self.c.tensor_load(self.folder / "a.pt").equal(tensor))
            for position in (positions[0], positions[len(positions) // 2], positions[-1]):
                self.assert_refused(changed(content, position), '"archive/data/0" does not match')

    def test_the_other_tensors_still_load(self):
        tensors = {"a": torch.rand(MAPPED), "b": torch.rand(2)}
        content = self.save(tensors, "a.pt").read_bytes()
        position = dict(members_in(content))["archive/data/0"][0]
        state = self.c.state_load(self.write("b.pt", changed(content, position)))
        with self.fails("FORMAT", "checksum"):
            self.c.state_get(state, "a")
        self.assertTrue(self.c.state_get(state, "b").equal(tensors["b"]))

    def test_what_mapping_has_to_copy_is_checked(self):
        numpy.savez(self.folder / "a.npz", swapped=numpy.ones(MAPPED, ">f4"))
        content = (self.folder / "a.npz").read_bytes()
        self.assertEqual(self.noticed_members(content, self.c.state_map), {"swapped.npy"})

    def test_a_file_that_was_saved_without_checksums(self):
        tensors = {"w": torch.rand(MAPPED)}
        if not IS_OLD:
            self.addCleanup(torch.serialization.set_crc32_options, True)
            torch.serialization.set_crc32_options(False)
        torch.save(tensors, self.folder / "a.pt")
        content = (self.folder / "a.pt").read_bytes()
        if IS_OLD:
            for member in zipfile.ZipFile(io.BytesIO(content)).infolist():
                sizes = struct.pack("<2I", member.compress_size, member.file_size)
                content = content.replace(struct.pack("<I", member.CRC) + sizes, bytes(4) + sizes)
        self.assertEqual({m.CRC for m in zipfile.ZipFile(io.BytesIO(content)).infolist()}, {0})
        self.assert_loads(self.write("b.pt", content), tensors)
