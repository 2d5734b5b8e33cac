from ascend_precision.core.trace import Launch, Placement, Site, Transfer, Writes

# Sixteen floats, from byte 64 of allocation 7.
OUTPUT = Placement(allocation=7, offset=64, itemsize=4, elements=16)


def store(core, first, length, *, step=0, count=1, allocation=7, write=True):
    return Transfer(Site(1, ()), core, 0, write, allocation, 64 + 4 * first, 4 * length, 4 * step, count)


def writes_of(*transfers):
    return Writes.of([Launch("kernel", 2, allocations=[7], transfers=list(transfers))], OUTPUT)


def test_cores_that_share_the_output_evenly_leave_no_gap_and_do_not_collide():
    writes = writes_of(store(0, 0, 8), store(1, 8, 8))
    assert (writes.gaps(), list(writes.collisions()), writes.tile_elements) == ([], [], 8)


def test_an_overlap_and_a_gap_are_given_in_elements():
    first, second = store(0, 0, 8), store(1, 6, 6)
    writes = writes_of(first, second)
    assert list(writes.collisions()) == [(0, 1, 6, 7)]
    assert writes.gaps() == [(12, 15)]
    assert [writes.store_before(element) for element in (5, 6, 15)] == [first, second, second]


def test_a_core_may_write_its_own_elements_twice():
    assert list(writes_of(store(0, 0, 8), store(0, 4, 12)).collisions()) == []


def test_a_strided_store_leaves_what_lies_between_its_runs():
    assert writes_of(store(0, 0, 6, step=8, count=2)).gaps() == [(6, 7), (14, 15)]


def test_loads_and_other_tensors_write_nothing():
    writes = writes_of(store(0, 0, 16, write=False), store(0, 0, 16, allocation=8))
    assert (writes.gaps(), writes.store_before(3)) == ([(0, 15)], None)


def test_an_incomplete_trace_tells_nothing():
    assert Writes.of([Launch("kernel", 1, allocations=[7], transfers=None)], OUTPUT) is None
    assert Writes.of([Launch("kernel", 1, allocations=[8], transfers=[])], OUTPUT) is None
