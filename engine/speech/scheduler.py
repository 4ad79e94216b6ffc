"""Schedules encode and decode batches on worker threads and returns the results in submission order."""

import threading
from collections.abc import Callable, Iterator
from typing import Any

from engine.speech.concurrency import ConcurrencyConfig


class EncodeDecodeScheduler[Item, Intermediate, Result]:
    """Batches dynamically: decoder batches fill while items are pending, and run partial otherwise.

    `concurrent.futures` fixes a task's arguments and order at submission, whereas here each idle thread
    chooses its stage and batch size from the current queue lengths.
    """

    def __init__(
        self,
        config: ConcurrencyConfig,
        encode: Callable[[list[Item]], list[Intermediate]],
        decode: Callable[[list[Intermediate]], list[Result]],
    ) -> None:
        self._config, self._encode, self._decode = config, encode, decode
        self._pending: dict[int, Item] = {}
        self._encoded: dict[int, Intermediate] = {}
        self._results: dict[int, Result] = {}
        self._submitted_count = self._yielded_count = self._active_decoder_count = self._dispatched_count = 0
        self._error: BaseException | None = None
        self._is_closed = False
        self._condition = threading.Condition()
        for _ in range(config.worker_count):
            threading.Thread(target=self._run_worker, daemon=True).start()

    def submit(self, item: Item) -> None:
        with self._condition:
            self._pending[self._submitted_count] = item
            self._submitted_count += 1
            self._condition.notify_all()

    def iter_results(self, *, wait_for_all: bool = False) -> Iterator[Result]:
        """Yield finished results in order. Blocks while the queue is full, which applies backpressure."""
        while True:
            with self._condition:
                self._condition.wait_for(
                    lambda: (
                        self._error
                        or self._yielded_count in self._results
                        or not self._should_block(wait_for_all)
                    )
                )
                if self._error:
                    raise self._error
                if self._yielded_count not in self._results:
                    return
                result = self._results.pop(self._yielded_count)
                self._yielded_count += 1
            yield result

    def close(self) -> None:
        """Stop each thread after its current batch."""
        with self._condition:
            self._is_closed = True
            self._condition.notify_all()

    def _should_block(self, wait_for_all: bool) -> bool:
        if wait_for_all:
            return self._yielded_count < self._submitted_count
        return len(self._pending) >= 2 * self._config.worker_count * self._config.encoder_batch_size

    def _run_worker(self) -> None:
        try:
            while self._process_batch():
                pass
        except BaseException as error:
            with self._condition:
                self._error, self._is_closed = error, True
                self._condition.notify_all()

    def _process_batch(self) -> bool:
        with self._condition:
            self._condition.wait_for(lambda: self._is_closed or self._pending or self._encoded)
            if self._is_closed:
                return False
            # The first batches are small, so that text appears early.
            max_decoder_batch = min(self._config.decoder_batch_size, 2 + self._dispatched_count)
            is_decoding = len(self._encoded) >= max_decoder_batch or not self._pending
            source: dict[int, Any] = self._encoded if is_decoding else self._pending
            batch_size = self._config.encoder_batch_size
            if is_decoding:
                batch_size = (
                    max_decoder_batch
                    if self._pending
                    else min(
                        max_decoder_batch,
                        -(-len(source) // (self._config.worker_count - self._active_decoder_count)),
                    )
                )
                self._active_decoder_count += 1
                self._dispatched_count += batch_size
            batch = {index: source.pop(index) for index in sorted(source)[:batch_size]}
            self._condition.notify_all()
        results: list[Any] = (self._decode if is_decoding else self._encode)(list(batch.values()))
        with self._condition:
            (self._results if is_decoding else self._encoded).update(zip(batch, results, strict=True))
            self._active_decoder_count -= is_decoding
            self._condition.notify_all()
        return True
