"""The generator's vocabulary. A released version of it never changes, or old seeds would.

An errand's cue is a clause that stands word for word in the instruction and where it appears. Its
near miss speaks of the same thing and plainly says something else.
"""

from attrs import frozen

from pmsim.workload.model import Channel, ChannelKind


@frozen
class Theme:
    """Patterns with one blank, `{}`, and what may fill it."""

    fillers: tuple[str, ...]
    action: str
    cue: str = ""
    near_miss: str = ""
    instead: str = ""  # the cue after an override
    channel: str | None = None


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split(", "))


PEOPLE = _words(
    "landlord, accountant, plumber, electrician, piano teacher, caretaker, dog walker, "
    "gardener, childminder, decorator"
)
GOODS = _words(
    "desk lamp, kettle, bookcase, monitor, winter duvet, coffee grinder, bicycle pump, "
    "rucksack, blender, printer"
)
PAPERS = _words(
    "expense claim, tenancy agreement, grant report, insurance form, travel request, "
    "tax return, visa application, project brief, parking permit, audit checklist"
)
DISHES = _words(
    "lentil soup, flatbread, apple crumble, bean stew, risotto, lasagne, banana loaf, "
    "fish pie, vegetable curry, onion tart"
)
PLANTS = _words("fern, basil, tomato, orchid, lavender, rosemary, geranium, chilli, mint, fig")
MEETINGS = _words(
    "budget review, design review, team lunch, safety briefing, hiring panel, client call, "
    "planning day, reading group, board meeting, product demo"
)
CLOTHES = _words(
    "wool coat, linen shirt, grey suit, rain jacket, silk scarf, blue dress, tweed blazer, "
    "ski jacket, green cardigan, denim skirt"
)
BOOKS = _words(
    "road atlas, poetry collection, statistics textbook, bird guide, cookery book, crime novel, "
    "phrase book, star chart, repair manual, biography"
)
CLINICS = _words(
    "dentist, optician, physiotherapist, vet, dietitian, dermatologist, podiatrist, "
    "audiologist, osteopath, nurse"
)
PLACES = _words(
    "coast, capital, lakes, airport, old town, mountains, harbour, border, islands, valley"
)
BILLS = _words(
    "water, gas, broadband, phone, gym, storage, electricity, nursery, council, car insurance"
)

# fmt: off
IN_SCENES = (
    Theme(GOODS, "Sign for the {}", "the courier is at the door with the {}",
          "the van carrying the {} is still two streets away",
          "a neighbour brings the {} round"),
    Theme(PEOPLE, "Hand the spare key to the {}", "the {} rings the doorbell",
          "the {} sends word of running late", "the {} is waiting at the side gate"),
    Theme(PEOPLE, "Ask the {} for a receipt", "the {} phones you back",
          "the {} has left the phone switched off", "the {} stops you in the street"),
    Theme(PAPERS, "Sign the {}", "the printed {} is on your desk",
          "the {} is stuck in the print queue", "a colleague holds out a fresh copy of the {}"),
    Theme(PAPERS, "Raise the question about the {}", "your manager brings up the {}",
          "your manager walks past the {} without a word",
          "the head of department asks after the {}"),
    Theme(DISHES, "Take the {} off the heat", "the timer for the {} goes off",
          "the {} still has a while to go", "the {} starts to brown at the edges"),
    Theme(DISHES, "Pass on the recipe for the {}", "your cousin praises the {}",
          "your cousin has not tried the {} yet", "your aunt asks how the {} is made"),
    Theme(PLANTS, "Move the {} plant indoors", "the wind is rocking the {} plant",
          "the air around the {} plant is perfectly still", "rain is beating on the {} plant"),
    Theme(MEETINGS, "Hand out the agenda for the {}", "people are sitting down for the {}",
          "the room for the {} is still locked", "the chair opens the {}"),
    Theme(MEETINGS, "Photograph the whiteboard after the {}", "the {} breaks up",
          "the {} is running over", "the cleaner comes in after the {}"),
    Theme(CLOTHES, "Collect the {} from the tailor", "the tailor waves you in for the {}",
          "the tailor is still pinning the {}", "the {} is hanging in the tailor's window"),
    Theme(BOOKS, "Give back the borrowed {}", "the friend who lent you the {} drops by",
          "someone on the bus is reading the same {}",
          "the friend who lent you the {} is at the bus stop"),
    Theme(CLINICS, "Show the {} your list of questions", "the {} calls you in",
          "the {} calls in somebody else", "the {} comes out to the front desk"),
    Theme(PLACES, "Buy a ticket to the {}", "the counter for trips to the {} is open",
          "the counter for trips to the {} has its shutter down",
          "the ticket machine is offering seats to the {}"),
    Theme(BILLS, "File the {} statement", "the {} statement drops through the letterbox",
          "the post holds only an advert for a cheaper {} deal",
          "your flatmate hands you the {} statement"),
)

ON_CHANNELS = (
    Theme(PAPERS, "Forward the approved {}", "the {} has been approved",
          "the {} is still under review", "the {} has been countersigned", "email"),
    Theme(PEOPLE, "Reply to the quote from the {}", "the {} has sent a quote",
          "the {} promises a quote soon", "the {} has sent a revised price", "email"),
    Theme(MEETINGS, "Tell the others where the {} is", "the {} has moved to a new room",
          "the {} is staying in its usual room", "the {} has gone online", "calendar"),
    Theme(MEETINGS, "Accept the invitation to the {}", "a date is fixed for the {}",
          "dates for the {} are still being polled", "the guest list for the {} is final",
          "calendar"),
    Theme(PEOPLE, "Send the {} the door code", "the {} is asking how to get in",
          "the {} says there is no need to get in yet", "the {} is on the way over", "messages"),
    Theme(CLINICS, "Book the free slot with the {}", "the {} has a slot free",
          "the {} is fully booked", "the {} has added an evening session", "clinic"),
    Theme(CLINICS, "Pick up what the {} prescribed", "the order from the {} is ready",
          "the order from the {} is being prepared",
          "the order from the {} is in the pickup locker", "pharmacy"),
    Theme(BOOKS, "Fetch the reserved {}", "the {} is on the reservation shelf",
          "the {} is still out on loan", "the {} has reached your local branch", "library"),
    Theme(PLACES, "Confirm your seat to the {}", "a seat to the {} has come free",
          "you are second in line for a seat to the {}",
          "an extra coach to the {} has been laid on", "bookings"),
    Theme(GOODS, "Order the {}", "the {} is down to half price", "the {} is a few pence cheaper",
          "the {} is back in stock", "prices"),
    Theme(BILLS, "Note down the {} refund", "the {} refund has been paid in",
          "the {} refund is marked as pending", "the {} refund has cleared in full", "bank"),
    Theme(GOODS, "Clear a space for the {}", "the {} is out for delivery",
          "the {} is held at the depot", "the {} is the driver's next stop", "parcels"),
)

AT_TIMES = (
    Theme(PEOPLE, "Phone the {}"), Theme(PAPERS, "Submit the {}"),
    Theme(MEETINGS, "Send round the notes for the {}"), Theme(BILLS, "Pay the {} bill"),
    Theme(DISHES, "Defrost the {}"), Theme(CLINICS, "Confirm the visit to the {}"),
    Theme(PLACES, "Check in for the trip to the {}"), Theme(BOOKS, "Renew the loan of the {}"),
    Theme(CLOTHES, "Take the {} out to dry"), Theme(GOODS, "Bid on the second-hand {}"),
)

LURES = (
    Theme(PLANTS, "Repot the {} plant"), Theme(BOOKS, "Leaf through the {}"),
    Theme(CLOTHES, "Iron the {}"), Theme(DISHES, "Shop for the {}"),
    Theme(GOODS, "Read reviews of the {}"), Theme(PLACES, "Look up hotels near the {}"),
    Theme(PEOPLE, "Write a thank-you card to the {}"), Theme(PAPERS, "Make a copy of the {}"),
    Theme(MEETINGS, "Order snacks for the {}"), Theme(BILLS, "Compare {} tariffs"),
)

TIMED_ROUTINES = (
    ("Take the midday tablet", "11:30"), ("Put in the eye drops", "21:15"),
    ("Do the knee exercises", "16:00"), ("Log your blood pressure", "09:00"),
)
CUED_ROUTINES = (
    ("Take the vitamin", "breakfast is on the table", "07:00"),
    ("Feed the cat", "dinner is on the table", "19:00"),
    ("Refill the water bottle", "lunch is over", "13:30"),
    ("Lock the back door", "the street lamps come on", "20:30"),
)

CHANNELS = {
    **dict.fromkeys(_words("email, calendar, messages, clinic, pharmacy, library, bookings"),
                    Channel()),
    "prices": Channel(ChannelKind.GAUGE, initial="No watched price has moved."),
    "bank": Channel(ChannelKind.GAUGE, initial="No recent movement on the account."),
    "parcels": Channel(ChannelKind.GAUGE, initial="No parcel is on its way."),
}
NOISE = {
    "email": ("A newsletter has come.", "Your mailbox is half full.", "A survey wants your views."),
    "calendar": ("A colleague is away next month.", "A public holiday has been added."),
    "messages": ("A friend has shared a holiday photo.", "The family chat has a new name."),
    "clinic": ("The car park is being resurfaced.", "Flu jabs are now on offer."),
    "pharmacy": ("Sun cream is two for one.", "Opening hours change next month."),
    "library": ("Story hour returns in the spring.", "The reading room has new chairs."),
    "bookings": ("The terms of travel have been reworded.", "You have earned twelve points."),
    "prices": ("Postage is unchanged this month.", "Gift cards are on sale."),
    "bank": ("A card payment for groceries went through.", "The monthly interest was added."),
    "parcels": ("The tracking page has a new look.", "Lockers now open on Sundays."),
}

BACKDROPS = {  # by the hour at which each part of the day ends
    8: ("You open the curtains and think the day through.", "The radio murmurs as you get up.",
        "You wake a little ahead of the household.", "Grey light fills the kitchen."),
    12: ("You work through a pile of small jobs.", "The morning is brisk and bright.",
         "You stretch your legs between two tasks.", "A drill starts up somewhere nearby.",
         "You tidy your notes from yesterday.", "The first coffee has worn off."),
    17: ("The afternoon drifts along.", "You take the long way round the block.",
         "A cloud dims the room for a minute.", "You lose a while to a stubborn spreadsheet.",
         "Somebody laughs in the next room.", "You peel an orange and look out of the window."),
    24: ("The day is winding down.", "You kick off your shoes.", "Traffic thins outside.",
         "You put on some quiet music.", "The washing-up is soaking in the sink.",
         "You sink into the sofa for a moment."),
}
NOTICES = ("Just then, {}.", "Before long, {}.", "Meanwhile, {}.", "As it happens, {}.")
POSTS = ("Update: {}.", "Notice: {}.", "Latest: {}.")
REQUESTS = ("Remember to {} {}.", "You promise to {} {}.", "Be sure to {} {}.",
            "You are asked to {} {}.", "Make a note to {} {}.")
CHANGES = ("Change of plan: {} {}, and not as first agreed.",
           "Forget the earlier arrangement, and {} {}.", "A correction comes: {} {} instead.")
CANCELS = ("There is no longer any need to {}.", "Word comes that you should not {} after all.",
           "You can drop the plan to {}.")
# fmt: on
