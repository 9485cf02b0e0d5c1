"""What the generated community, a club of makers, writes. Each number is a planted effect on the score."""

TOPICS = (
    (0.9, ("backyard telescope", "star tracker", "meteor camera", "radio antenna", "satellite receiver")),
    (0.6, ("walking robot", "robot arm", "drawing machine", "chess robot", "marble machine")),
    (0.3, ("solar charger", "wind turbine", "weather station", "rain gauge", "greenhouse sensor")),
    (0.0, ("beech workbench", "walnut desk", "cedar canoe", "pine bookshelf", "maple guitar")),
    (-0.3, ("cargo bike", "bike trailer", "folding scooter", "wheel stand", "bike lamp")),
    (-0.6, ("home server", "network switch", "backup drive", "wifi router", "media player")),
    (-0.9, ("label printer", "desk chair", "phone case", "cable tray", "laptop stand")),
)

TITLES = (
    (0.8, "I built a {0} from scrap, and it works"),
    (0.7, "After {1} months, my {0} is finally finished"),
    (0.5, "Free plans for the {0} you all asked about"),
    (0.4, "Restoring my grandmother's {0}"),
    (0.2, "{1} things I learned making a {0}"),
    (0.1, "A look inside my {1}-year-old {0}"),
    (0.0, "Notes on designing a quieter {0}"),
    (-0.1, "My first {0}, {1} weeks in"),
    (-0.3, "Is a second-hand {0} worth it?"),
    (-0.5, "Which {0} should I buy?"),
    (-0.8, "Help, my {0} stopped working"),
    (-1.0, "Please fill in my survey about your {0}"),
)

# Names reserved for examples. An empty one makes a text post.
SITES = (
    (0.6, "photos.example.org"),
    (0.4, "journal.example.org"),
    (0.1, "video.example.com"),
    (0.0, ""),
    (0.0, ""),
    (-0.3, "blog.example.net"),
    (-0.8, "deals.example.com"),
)

BODIES = (
    "I started on the {0} last winter, with parts left over from a {1}. Questions are welcome.",
    "This is my second {0}. The first one ended up as a {1}, which is a long story.",
    "The {0} lives in a small shed next to the {1}, so space matters more than cost.",
    "I have read the wiki and the older threads on the {0}. Most of them are really about the {1}.",
)

REMARKS = (
    (1.3, "I repair these for a living. Check the bearings first, then measure again under load."),
    (1.1, "Here are the drawings and a parts list from my own {0}, in case they help."),
    (0.8, "Beautiful work. The detail on the joints must have taken weeks."),
    (0.6, "I made the same mistake on my {0}, and a thicker bracket fixed it."),
    (0.3, "Thanks for writing this up so clearly."),
    (0.2, "How much did the parts cost in the end?"),
    (0.0, "Would the same approach work for a {0}?"),
    (0.0, "This reminds me of a {0} that I saw years ago."),
    (-0.2, "I might try this at the weekend."),
    (-0.4, "Same here."),
    (-0.6, "Following."),
    (-1.5, "Just buy a {0} like everyone else."),
    (-1.9, "WHO CARES. What a waste of time."),
)
