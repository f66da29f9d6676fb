from engine.core.code.diffs import compare

LONG = [f"{number}\n" for number in range(100_000)]


def test_a_small_change_in_a_huge_file_is_found_exactly():
    change = compare("a", "".join(LONG), "".join([*LONG[:50_000], "x\n", *LONG[50_001:]]))
    assert (change.removed, change.added) == (("50000",), ("x",))
    assert [(place.start, place.end) for place in change.places] == [(50_001, 50_001)]


def test_a_stretch_too_long_to_match_counts_as_replaced_whole():
    change = compare("a", "".join(LONG), "".join(LONG[::2]))
    assert (len(change.removed), len(change.added)) == (99_999, 49_999)
