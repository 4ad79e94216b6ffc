"""Statistics of one session, and entity histories across a client's sessions."""

from engine.insight.summary import SessionSummary, SignalPassage, Silence, TalkStatistics, summarize_session

__all__ = ["SessionSummary", "SignalPassage", "Silence", "TalkStatistics", "summarize_session"]
