"""Queries and edits of an utterance's ratings. It has at most one for each scheme and rater."""

from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import Literal, NamedTuple

from msgspec.structs import replace

from engine.core.session import FINAL_RATER, CodedSpan, Rating, Utterance


class AppliedCode(NamedTuple):
    """One code of a rating, on `span` or else on the whole utterance. `code` is None for "no code"."""

    rating: Rating
    code: str | None
    span: CodedSpan | None
    is_final: bool

    @property
    def state(self) -> Literal["finished", "draft", "proposed"]:
        return "finished" if self.rating.finished else "proposed" if self.rating.is_proposal else "draft"


def get_rating(utterance: Utterance, scheme: str, rater: int) -> Rating | None:
    return next((r for r in utterance.ratings if (r.scheme, r.rater) == (scheme, rater)), None)


def list_spans(utterance: Utterance, rating: Rating) -> list[CodedSpan]:
    return [span for span in utterance.coded_spans if span.rating_key == rating.key]


def get_codes(utterance: Utterance, rating: Rating) -> frozenset[str]:
    """Return the code of `rating`, or those of its spans. Raters agree if these sets are equal."""
    return frozenset(filter(None, [rating.code, *(span.code for span in list_spans(utterance, rating))]))


def list_finished_ratings(utterance: Utterance, scheme: str) -> list[Rating]:
    return [r for r in utterance.ratings if r.scheme == scheme and r.finished and r.rater != FINAL_RATER]


def find_final_rating(utterance: Utterance, scheme: str) -> Rating | None:
    """Return the final decision, or else the first finished rating if all finished ratings agree."""
    if (decision := get_rating(utterance, scheme, FINAL_RATER)) and decision.finished:
        return decision
    ratings = list_finished_ratings(utterance, scheme)
    return ratings[0] if len({get_codes(utterance, rating) for rating in ratings}) == 1 else None


def iter_applied_codes(utterance: Utterance) -> Iterator[AppliedCode]:
    for rating in utterance.ratings:
        is_final = rating == find_final_rating(utterance, rating.scheme)
        spans = list_spans(utterance, rating)
        if rating.code or not spans:
            yield AppliedCode(rating, rating.code, None, is_final)
        yield from (AppliedCode(rating, span.code, span, is_final) for span in spans)


def remove_ratings(utterance: Utterance, ratings: Iterable[Rating]) -> Utterance:
    keys = {rating.key for rating in ratings}
    return replace(
        utterance,
        ratings=tuple(rating for rating in utterance.ratings if rating.key not in keys),
        coded_spans=tuple(span for span in utterance.coded_spans if span.rating_key not in keys),
    )


def put_rating(utterance: Utterance, rating: Rating, spans: Iterable[CodedSpan] = ()) -> Utterance:
    """Replace the rater's rating and spans in its scheme. A finished rating also removes the proposal."""
    proposals = [r for r in utterance.ratings if r.is_proposal and r.scheme == rating.scheme]
    rest = remove_ratings(utterance, [rating, *(proposals if rating.finished else ())])
    all_spans = (*rest.coded_spans, *(replace(span, rater=rating.rater) for span in spans))
    return replace(
        rest,
        ratings=tuple(sorted((*rest.ratings, rating), key=attrgetter("key"))),
        coded_spans=tuple(sorted(all_spans, key=attrgetter("start"))),
    )


def remove_proposals(utterance: Utterance) -> Utterance:
    return remove_ratings(utterance, [rating for rating in utterance.ratings if rating.is_proposal])


def merge_ratings(first: Utterance, second: Utterance) -> tuple[Rating, ...]:
    """Return the ratings of both. Of two with one key, that of `first` wins unless it has no code."""
    merged = {rating.key: rating for rating in second.ratings}
    merged |= {rating.key: rating for rating in first.ratings if rating.code or rating.key not in merged}
    return tuple(merged[key] for key in sorted(merged))
