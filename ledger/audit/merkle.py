"""The Merkle tree of RFC 6962, with its two kinds of proof. The checks follow RFC 9162, section 2.1."""

from collections.abc import Sequence
from hashlib import sha256

HASH_BYTES = 32
# A subtree with at most this many leaves is hashed in one go, and its parts are not cached.
_SMALL = 1024


def leaf_hash(leaf: bytes) -> bytes:
    """Return the hash of a leaf. The prefix 0, where an inner node has 1, keeps one from passing for the other."""
    return sha256(b"\0" + leaf).digest()


def _node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\1" + left + right).digest()


def _split(start: int, end: int) -> int:
    """Return the index at which the leaves from `start` up to `end` divide into a left and a right subtree.

    The left one gets the largest power of two that is less than the number of leaves, so `_split(0, 7)` is 4.
    """
    exponent = (end - start - 1).bit_length() - 1
    return start + (1 << exponent)


class Tree:
    """A Merkle tree. `leaves` holds at least one hash of 32 bytes, and the hashes are joined end to end."""

    def __init__(self, leaves: bytes) -> None:
        self._leaves, self.size = leaves, len(leaves) // HASH_BYTES
        self._subtree_hashes: dict[tuple[int, int], bytes] = {}

    def root(self, size: int | None = None) -> bytes:
        """Return the root hash of the whole tree, or of the tree of its first `size` leaves."""
        return self._hash(0, size or self.size)

    def _hash(self, start: int, end: int) -> bytes:
        """Return the root hash of the subtree with the leaves from `start` up to, but not including, `end`.

        A large range is split in two. A small one is hashed in pairs, level by level. Results are cached.
        """
        if (start, end) not in self._subtree_hashes:
            if end - start > _SMALL:
                middle = _split(start, end)
                level = [self._hash(start, middle), self._hash(middle, end)]
            else:
                offsets = range(start * HASH_BYTES, end * HASH_BYTES, HASH_BYTES)
                level = [leaf_hash(self._leaves[offset : offset + HASH_BYTES]) for offset in offsets]
            while len(level) > 1:  # An odd one out goes up as it is.
                level = [*map(_node_hash, level[::2], level[1::2]), *level[len(level) // 2 * 2 :]]
            self._subtree_hashes[start, end] = level[0]
        return self._subtree_hashes[start, end]

    def _descend(self, leaf_count: int, *, to_leaf: bool) -> tuple[list[bytes], int, int]:
        """Walk down from the root towards leaf number `leaf_count`, counting from 1, and collect the siblings' hashes.

        With `to_leaf`, go all the way to that leaf. Otherwise stop at the first subtree that ends with it. Return the
        hashes, lowest first, and the start and end of the range of leaves reached.
        """
        start, end, siblings = 0, self.size, []
        while end - start > 1 and (to_leaf or end != leaf_count):
            middle = _split(start, end)
            siblings.append(self._hash(middle, end) if leaf_count <= middle else self._hash(start, middle))
            start, end = (start, middle) if leaf_count <= middle else (middle, end)
        return siblings[::-1], start, end

    def inclusion(self, index: int) -> list[bytes]:
        """Return the proof that the leaf at `index` is in the tree: its siblings' hashes, from the leaf up."""
        return self._descend(index + 1, to_leaf=True)[0]

    def consistency(self, old_size: int) -> list[bytes]:
        """Return the hashes which prove that this tree extends the tree of its first `old_size` leaves.

        The proof starts with the largest subtree that ends where the old tree does. That hash is left out if the
        subtree is the whole old tree, since the verifier already has its root.
        """
        siblings, start, end = self._descend(old_size, to_leaf=False)
        return [self._hash(start, end), *siblings] if start else siblings


def _climb(index: int, last_index: int, hash: bytes, proof: Sequence[bytes]) -> tuple[bytes, bytes] | None:
    """Hash a node together with the siblings in `proof`, up to the root, as in RFC 9162, section 2.1.

    The node has this `hash` and is at `index` in its level, whose last node is at `last_index`. Return two roots: that
    of the tree which ends with this node, and that of the whole tree. Return None if the proof has the wrong number of
    hashes, or a hash of the wrong length.
    """
    prefix_root = full_root = hash
    for sibling in proof:
        if last_index == 0 or len(sibling) != HASH_BYTES:
            return None
        if index % 2 or index == last_index:
            prefix_root, full_root = _node_hash(sibling, prefix_root), _node_hash(sibling, full_root)
            while index and index % 2 == 0:
                index, last_index = index // 2, last_index // 2
        else:
            full_root = _node_hash(full_root, sibling)
        index, last_index = index // 2, last_index // 2
    return (prefix_root, full_root) if last_index == 0 else None


def includes(size: int, root: bytes, index: int, hash_of_leaf: bytes, proof: Sequence[bytes]) -> bool:
    """Return True if `proof` shows that the tree with this size and root has `hash_of_leaf` at `index`."""
    if not 0 <= index < size or len(hash_of_leaf) != HASH_BYTES:
        return False
    roots = _climb(index, size - 1, hash_of_leaf, proof)
    return roots is not None and roots[1] == root


def extends(size: int, root: bytes, old_size: int, old_root: bytes, proof: Sequence[bytes]) -> bool:
    """Return True if `proof` shows that the tree with this size and root starts with all the leaves of the old tree.

    This is the consistency check of RFC 9162, section 2.1. Trees of equal size need equal roots and an empty proof.
    """
    if not 0 < old_size < size or not proof:
        return 0 < old_size == size and root == old_root and not proof
    index, last_index = old_size - 1, size - 1
    while index % 2:
        index, last_index = index // 2, last_index // 2
    first, *rest = proof if index else [old_root, *proof]
    return _climb(index, last_index, first, rest) == (old_root, root)
