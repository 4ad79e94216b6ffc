import pytest

from engine.worker import pool


@pytest.mark.parametrize("worker_count", [1, 3])
def test_lazy_map_reads_one_item_per_worker_and_preserves_order(monkeypatch, worker_count):
    monkeypatch.setattr(pool, "list_worker_devices", lambda requested: ["cpu"] * worker_count)
    items = iter(range(10))
    results = pool.map_on_workers(lambda worker, device, item: item, items, "cpu", lazy=True)
    assert next(results) == 0
    assert next(items) == worker_count
    assert list(results) == [item for item in range(1, 10) if item != worker_count]
