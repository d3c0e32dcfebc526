"""Shared by the tests of input formats, which tests/cli/formats.bats runs."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np


class FormatTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)
        self.random = np.random.default_rng(7)

    def attempt(self, *words, fault=None, program="matfit"):
        environment = {**os.environ, "MATFIT_FAULT": fault} if fault else None
        return subprocess.run(
            [program, *map(str, words)],
            capture_output=True,
            text=True,
            errors="replace",
            env=environment,
            check=False,
        )

    def matfit(self, *words, **options):
        done = self.attempt(*words, **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def write(self, content, name="data.txt"):
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def read(self, path, *keys, fault=None):
        """The matrix that matfit reads. Without a path, the keys name the files."""
        files = [path, "read.npy"] if path else ["read.npy"]
        self.matfit("convert", *files, "--force", *keys, fault=fault)
        return np.load("read.npy")

    def target(self):
        return np.load("read.target.npy")

    def inspect(self, *words):
        return json.loads(self.matfit("inspect", "--json", *words))

    def spec(self, job, inputs, **more):
        return self.write(json.dumps({"job": job, "inputs": inputs, **more}), "job.yaml")

    def assert_same(self, actual, expected):
        """Bit for bit, but a vector is as good as a column."""
        expected = np.asarray(expected.toarray() if hasattr(expected, "toarray") else expected)
        if actual.ndim == 1 and expected.size == len(actual):
            expected = expected.ravel()
        self.assertEqual(actual.shape, expected.shape)
        np.testing.assert_array_equal(actual, expected)

    def assert_fails(self, words, *phrases):
        done = self.attempt(*words)
        self.assertEqual(done.returncode, 2, done.stdout + done.stderr)
        for phrase in phrases:
            self.assertIn(phrase, done.stderr)

    def assert_refused(self, path, *phrases, keys=()):
        Path("refused.npy").unlink(missing_ok=True)
        self.assert_fails(["convert", path, "refused.npy", *keys], *phrases)
        self.assertFalse(os.path.exists("refused.npy"))
