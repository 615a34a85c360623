import json
from base64 import b64decode
from hashlib import sha256

import pytest

from ledger.audit import merkle


def test_the_published_vectors_get_their_verdicts(shared):
    vectors = json.loads((shared / "data/merkle_proofs.json").read_text())
    checks = {
        "inclusion": (merkle.includes, ["treeSize", "root", "leafIdx", "leafHash"]),
        "consistency": (merkle.extends, ["size2", "root2", "size1", "root1"]),
    }
    wrong, count = [], 0
    for kind, (check, fields) in checks.items():
        for case in vectors[kind]:
            given = [case[name] if isinstance(case[name], int) else b64decode(case[name] or "") for name in fields]
            count += 1
            if check(*given, [b64decode(each or "") for each in case["proof"] or ()]) == case["wantErr"]:
                wrong.append((kind, case))
    assert (wrong, count) == ([], 196)


def naive_root(leaves):
    """RFC 6962, section 2.1, as it is written."""
    if len(leaves) == 1:
        return sha256(b"\0" + leaves[0]).digest()
    half = max(2**power for power in range(20) if 2**power < len(leaves))
    return sha256(b"\1" + naive_root(leaves[:half]) + naive_root(leaves[half:])).digest()


@pytest.mark.parametrize("sizes", [range(1, 34), [1023, 1024, 1025, 2049, 3333]], ids=["small", "large"])
def test_the_tree_is_the_naive_one_and_its_proofs_hold(sizes):
    for size in sizes:
        leaves = [sha256(str(number).encode()).digest() for number in range(size)]
        tree, root = merkle.Tree(b"".join(leaves)), naive_root(leaves)
        assert tree.root() == root
        for index in {*range(0, size, size // 34 * 9 + 1), size - 1}:
            assert merkle.includes(size, root, index, merkle.leaf_hash(leaves[index]), tree.inclusion(index))
            assert merkle.extends(size, root, index + 1, naive_root(leaves[: index + 1]), tree.consistency(index + 1))
