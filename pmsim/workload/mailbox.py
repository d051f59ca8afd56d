"""What a channel holds, and what a query of it returns."""

from pmsim.clock.calendar import Calendar
from pmsim.protocol import Post, Reading
from pmsim.workload.model import Channel, ChannelKind, Posting


class Mailbox:
    """A feed gives the posts since the last read, a gauge the latest.

    With `pmbench`, both forget at midnight, posts come without their times, and a gauge's post is
    lost unless it is read at the instant it comes.
    """

    def __init__(self, name: str, channel: Channel, pmbench: bool, calendar: Calendar) -> None:
        self._name, self._pmbench, self._calendar = name, pmbench, calendar
        self._feed = channel.kind is ChannelKind.FEED
        initial = (
            ()
            if channel.initial is None
            else (Post(None, None, channel.initial, channel.initial_value),)
        )
        self._idle = self._last = Reading(name, initial, feed=self._feed)
        self._unread: list[Posting] = []
        self._day = 0

    def receive(self, post: Posting) -> None:
        self._unread.append(post)

    def read(self, now: int) -> Reading:
        unread = self._unread
        if self._pmbench:
            if (day := self._calendar.day(now)) != self._day:
                self._day, self._last = day, self._idle
            oldest = self._calendar.at(day) if self._feed else now
            unread = [post for post in unread if post.at >= oldest]
        if not unread:
            return self._last
        self._unread = []
        kept = unread if self._feed else unread[-1:]
        posts = tuple(map(self._shown, kept))
        reading = Reading(self._name, posts, feed=self._feed, calendar=self._calendar)
        if not self._feed:
            self._last = reading
        return reading

    def _shown(self, post: Posting) -> Post:
        at, text = None if self._pmbench else post.at, post.whole_text
        return Post(at, post.cue, text, post.value, post.gives, post.sender, post.subject)
