"""Datasets, samplers and loaders, against torch.utils.data. Threads are tested in tests/unit."""

import ctypes
import itertools
import random

import torch
from harness import TestCase, assert_same, lib
from torch.utils import data
from training_support import NO_CONTEXT, callback, put_tensors


def examples_from(function):
    return callback(
        "tch_example_callback", lambda scope, _, i, place: put_tensors(scope, place, function(i))
    )


class DataCase(TestCase):
    def epoch(self, loader):
        batches, batch = [], lib.tch_tensors()
        while self.c.loader_next(loader, batch):
            batches.append(self.c.from_c("tch_tensors", batch))
        return batches

    def compare(self, ours, theirs, set_epoch=None):
        """Two epochs, and the generator that they leave."""
        self.seed(3)
        for epoch in range(2):
            if set_epoch:
                set_epoch(epoch)
            self.assertEqual(self.c.loader_epoch(ours), epoch)
            assert_same(self.epoch(ours), [list(batch) for batch in theirs])
        assert_same(self.c.rand([2]), torch.rand(2))

    def datasets(self, size):
        columns = [torch.randn(size, 2, 3), torch.arange(size)]
        return self.c.dataset_from_tensors(columns), data.TensorDataset(*columns)


class Loaders(DataCase):
    def test_batches_and_shuffling(self):
        for size, batch_size, shuffle, drop_last, workers in itertools.product(
            (1, 12, 23), (1, 4, 30), (False, True), (False, True), (0, 2)
        ):
            ours, theirs = self.datasets(size)
            options = {"shuffle": shuffle, "drop_last": drop_last}
            loader = self.c.loader_new(ours, batch_size, {**options, "workers": workers})
            reference = data.DataLoader(theirs, batch_size, **options)
            self.assertEqual(self.c.loader_batch_count(loader), len(reference))
            self.compare(loader, reference)

    def test_columns_that_are_not_plain(self):
        weights = torch.randn(6, 2, requires_grad=True)
        columns = [torch.randn(3, 6).t(), torch.zeros(6, 0), torch.randn(6) > 0, weights]
        batch = self.c.dataset_gather(self.c.dataset_from_tensors(columns), [4, 0, 4])
        assert_same(batch, [column[[4, 0, 4]] for column in columns])
        batch[-1].sum().backward()
        assert_same(weights.grad[:, 0], torch.tensor([1.0, 0, 0, 0, 2, 0]))

    def test_batches_go_to_the_scopes_device(self):
        loader = self.c.loader_new(self.datasets(4)[0], 4, {"shuffle": True, "workers": 1})
        self.c.scope_set_device("meta")
        self.assertEqual([t.device.type for t in self.epoch(loader)[0]], ["meta", "meta"])

    def test_samplers(self):
        ours, theirs = self.datasets(23)
        weights = torch.rand(23) * (torch.arange(23) != 5)
        pairs = [(self.c.sampler_sequential(), data.SequentialSampler(theirs))]
        for count, again in itertools.product((0, 7, 70), (False, True)):
            reference = data.RandomSampler(theirs, again, count or None)
            pairs.append((self.c.sampler_random(count, again), reference))
        for count, again in ((0, True), (50, True), (22, False)):
            reference = data.WeightedRandomSampler(weights, count or 23, again)
            pairs.append((self.c.sampler_weighted(weights, count, again), reference))
        for sampler, reference in pairs:
            self.compare(
                self.c.loader_new(ours, 5, {"sampler": sampler}),
                data.DataLoader(theirs, 5, sampler=reference),
            )
            self.seed(1)
            self.assertEqual(self.c.sampler_indices(sampler, 23, 0).tolist(), list(reference))

    def test_distributed_samplers(self):
        r = random.Random(0)
        for _ in range(40):
            ours, theirs = self.datasets(r.randint(1, 20))
            replicas = r.randint(1, 8)
            rank = r.randrange(replicas)
            options = {"seed": r.randrange(99), "shuffle": r.random() < 0.7}
            options["drop_last"] = r.random() < 0.5
            sampler = self.c.sampler_distributed(replicas, rank, options)
            reference = data.DistributedSampler(theirs, replicas, rank, **options)
            self.compare(
                self.c.loader_new(ours, 2, {"sampler": sampler}),
                data.DataLoader(theirs, 2, sampler=reference),
                reference.set_epoch,
            )

    def test_splits_and_subsets_of_them(self):
        ours, theirs = self.datasets(23)
        for lengths in ([20, 0, 3], [0.5, 0.25, 0.25], [1.0]):
            self.seed(5)
            parts = self.c.dataset_random_split(ours, lengths)
            for part, reference in zip(parts, data.random_split(theirs, lengths)):
                self.assertEqual(self.c.dataset_size(part), len(reference))
                self.compare(self.c.loader_new(part, 4, None), data.DataLoader(reference, 4))
        inner, reference = self.c.dataset_subset(part, [7, 7, 2]), data.Subset(reference, [7, 7, 2])
        assert_same(self.c.dataset_get(inner, 2), list(reference[2]))
        assert_same(
            self.c.dataset_gather(inner, [2, 0]), data.default_collate([reference[2], reference[0]])
        )
        self.assertEqual(self.c.dataset_column_count(inner), 2)

    def test_an_empty_dataset_has_no_batches(self):
        for options in (None, {"shuffle": True, "workers": 2}):
            self.assertEqual(self.epoch(self.c.loader_new(self.datasets(0)[0], 3, options)), [])

    def test_bad_arguments(self):
        c, d = self.c, self.datasets(3)[0]
        stream = c.dataset_from_stream(1, examples_from(lambda i: []), *NO_CONTEXT)
        five = c.sampler_weighted(torch.ones(5), 0, True)
        for status, text, call in (
            (
                "RANGE",
                "column 1 has 2 rows",
                lambda: c.dataset_from_tensors([torch.ones(3), torch.ones(2)]),
            ),
            ("RANGE", "has no rows", lambda: c.dataset_from_tensors([torch.ones(())])),
            ("RANGE", "no example 3 among 3", lambda: c.dataset_subset(d, [3])),
            ("RANGE", "no example -1 among 3", lambda: c.dataset_get(d, -1)),
            ("RANGE", "counts that add up to 3", lambda: c.dataset_random_split(d, [1, 1])),
            ("RANGE", "at least 0, not -1", lambda: c.dataset_random_split(d, [4, -1])),
            ("RANGE", "'batch_size' must be from 1", lambda: c.loader_new(d, 0, None)),
            (
                "RANGE",
                "'workers' must be from 0 to 1024",
                lambda: c.loader_new(d, 1, {"workers": -1}),
            ),
            ("RANGE", "'prefetch' must be from 1", lambda: c.loader_new(d, 1, {"prefetch": 0})),
            ("RANGE", "5 weights for 3 examples", lambda: c.loader_new(d, 1, {"sampler": five})),
            (
                "ARGUMENT",
                "'shuffle' must be false",
                lambda: c.loader_new(d, 1, {"sampler": five, "shuffle": True}),
            ),
            ("TYPE", "a stream has no indices", lambda: c.loader_new(stream, 1, {"shuffle": True})),
            ("TYPE", "a stream has no indices", lambda: c.dataset_random_split(stream, [1])),
            ("RANGE", "at least 0", lambda: c.sampler_weighted(torch.tensor([1, -1]), 0, True)),
            (
                "RANGE",
                "from 1 weights above 0",
                lambda: c.sampler_weighted(torch.arange(2), 2, False),
            ),
            ("RANGE", "'num_samples' must be from 0", lambda: c.sampler_random(-1, True)),
            (
                "RANGE",
                "an empty dataset",
                lambda: c.sampler_indices(c.sampler_random(2, False), 0, 0),
            ),
            ("RANGE", "'rank' must be", lambda: c.sampler_distributed(2, 2, None)),
        ):
            with self.subTest(text), self.fails(status, text):
                call()


class Callbacks(DataCase):
    def test_a_dataset_from_a_callback(self):
        examples = [(torch.randn(2, 3).t(), torch.tensor(i), torch.randn(4)) for i in range(11)]
        ours = self.c.dataset_from_callback(11, 3, examples_from(examples.__getitem__), *NO_CONTEXT)
        self.compare(
            self.c.loader_new(ours, 4, {"shuffle": True}), data.DataLoader(examples, 4, True)
        )
        assert_same(self.c.dataset_get(self.c.dataset_subset(ours, [9]), 0), examples[9])

    def test_a_stream(self):
        class Stream(data.IterableDataset):
            def __iter__(self):
                return iter(examples)

        for size, drop_last in itertools.product((0, 8, 9), (False, True)):
            examples = [[torch.randn(2)] for _ in range(size)]
            read = examples_from(lambda i, examples=examples: [*examples, []][i])
            stream = self.c.dataset_from_stream(1, read, *NO_CONTEXT)
            loader = self.c.loader_new(stream, 4, {"drop_last": drop_last})
            self.assertEqual(self.c.loader_batch_count(loader), -1)
            self.compare(loader, data.DataLoader(Stream(), 4, drop_last=drop_last))

    def test_collation(self):
        def pad(sequences):
            lengths = torch.tensor([len(sequence) for sequence in sequences])
            return [torch.nn.utils.rnn.pad_sequence(sequences), lengths]

        def collate(scope, loader, columns, column_count, place):
            last = ctypes.cast(columns, ctypes.POINTER(lib.tch_tensors))[column_count - 1]
            put_tensors(scope, place, pad(scope.from_c("tch_tensors", last)))

        ragged = [(torch.tensor(i), torch.randn(i % 4 + 1)) for i in range(10)]
        from_callback = self.c.dataset_from_callback(
            10, 2, examples_from(ragged.__getitem__), *NO_CONTEXT
        )
        with self.fails("RANGE", r"column 1 has examples of shapes \[1\] and \[2\]"):
            self.epoch(self.c.loader_new(from_callback, 3, None))
        rows = torch.randn(10, 3)
        for ours, theirs in (
            (from_callback, ragged),
            (self.c.dataset_from_tensors([rows]), data.TensorDataset(rows)),
        ):
            loader = self.c.loader_new(ours, 3, {"shuffle": True})
            self.c.loader_set_collate(
                loader, 2, callback("tch_collate_callback", collate), *NO_CONTEXT
            )
            reference = data.DataLoader(
                theirs, 3, True, collate_fn=lambda batch: pad([example[-1] for example in batch])
            )
            self.compare(loader, reference)

    def test_results_that_are_left_out(self):
        half = self.c.dataset_from_callback(
            5, 2, examples_from(lambda i: [torch.ones(1)]), *NO_CONTEXT
        )
        with self.fails("ARGUMENT", "left column 1 of example 3 empty"):
            self.c.dataset_gather(half, [3])
        loader = self.c.loader_new(self.datasets(2)[0], 1, None)
        self.c.loader_set_collate(
            loader, 1, callback("tch_collate_callback", lambda *_: None), *NO_CONTEXT
        )
        with self.fails("ARGUMENT", r"'batch\[0\]' is NULL"):
            self.epoch(loader)
