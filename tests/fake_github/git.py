"""The real, bare git repository behind the fake."""

import os
import re
import subprocess

ZERO = "0" * 40


class Git:
    def __init__(self, path, clock):
        self.path, self._clock = path, clock
        path.mkdir()
        self("init", "--quiet", "--bare", "--template=")

    def raw(self, *arguments, stdin=b"", author="Developer"):
        """Git's output as bytes; raises `CalledProcessError`."""
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_DIR": str(self.path),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        for role in ("AUTHOR", "COMMITTER"):
            environment[f"GIT_{role}_NAME"] = author
            environment[f"GIT_{role}_EMAIL"] = f"{author.lower()}@example.com"
            environment[f"GIT_{role}_DATE"] = self._clock().isoformat(timespec="seconds")
        return subprocess.run(
            ["git", *arguments], input=stdin, env=environment, capture_output=True, check=True
        ).stdout

    def __call__(self, *arguments, **options):
        return self.raw(*arguments, **options).decode().strip()

    def attempt(self, *arguments):
        try:
            return self(*arguments)
        except subprocess.CalledProcessError:
            return None

    def resolve(self, name):
        return self.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", name)

    def head(self, branch):
        """The branch's commit, or None."""
        path = self.path / "refs" / "heads" / branch
        return path.read_text().strip() if path.is_file() else None

    def is_ancestor(self, older, newer):
        return self.attempt("merge-base", "--is-ancestor", older, newer) is not None

    def read(self, revision, path):
        """A file's bytes, or None."""
        blob = self.resolve(f"{revision}:{path}")
        return blob and self.raw("cat-file", "blob", blob)

    def entries(self, tree, *flags):
        """(mode, type, sha, size, path) for each entry."""
        lines = self.raw("ls-tree", "-z", "--long", *flags, tree).decode().split("\0")[:-1]
        return [(*line.split("\t", 1)[0].split(), line.split("\t", 1)[1]) for line in lines]

    def write_blob(self, content):
        data = content.encode() if isinstance(content, str) else content
        return self("hash-object", "-w", "--stdin", stdin=data)

    def write_tree(self, base, entries):
        """`base` with these (mode, sha, path) entries; a sha of None deletes."""
        self("read-tree", base or "--empty")
        lines = "".join(
            f"{mode if sha else 0} {sha or ZERO}\t{path}\0" for mode, sha, path in entries
        )
        self("update-index", "-z", "--index-info", stdin=lines.encode())
        return self("write-tree")

    def write_commit(self, tree, parents, message, author="Developer"):
        flags = [word for parent in parents for word in ("-p", parent)]
        return self("commit-tree", tree, *flags, stdin=message.encode(), author=author)

    def commit(self, files, parent, message, author="Developer"):
        """A commit that gives each path its text or bytes, or with None deletes it."""
        entries = [
            ("100644", None if content is None else self.write_blob(content), path)
            for path, content in files.items()
        ]
        tree = self.write_tree(parent, entries)
        return self.write_commit(tree, [parent] if parent else [], message, author)

    def merge(self, base, head, message):
        """A merge commit; raises on a conflict."""
        tree = self("merge-tree", "--write-tree", base, head)
        return self.write_commit(tree, [base, head], message)

    def changes(self, base, head):
        """What `head` changes since it left `base`, as the API lists files."""
        span = f"{base}...{head}"
        fields = iter(self.raw("diff", "-z", "-M", "--name-status", span).decode().split("\0")[:-1])
        patches = (
            "\n" + self.raw("diff", "--full-index", "-M", span).decode(errors="replace")
        ).split("\ndiff --git ")
        statuses = {"A": "added", "D": "removed", "M": "modified", "R": "renamed", "T": "changed"}
        files = []
        for code, patch in zip(fields, patches[1:], strict=True):
            file = {"status": statuses[code[0]]}
            if code[0] == "R":
                file["previous_filename"] = next(fields)
            file["filename"] = next(fields)
            blob = re.search(r"^index \w+\.\.(\w+)", patch, re.M)
            file |= {"sha": blob[1]} if blob else {}
            hunks = patch[patch.find("\n@@") + 1 :].rstrip("\n") if "\n@@" in patch else ""
            added, removed = hunks.count("\n+"), hunks.count("\n-")
            file |= {"additions": added, "deletions": removed, "changes": added + removed}
            files.append(file | ({"patch": hunks} if hunks else {}))
        return files

    def checkout(self, revision, folder):
        """Writes the commit's files into `folder`."""
        folder.mkdir(parents=True, exist_ok=True)
        archive = self.raw("archive", revision)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
