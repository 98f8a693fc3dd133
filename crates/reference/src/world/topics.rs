//! What the help desk knows. The company is made up, so these answers are right by definition.

/// Something to do, in two or three steps.
pub(super) struct Task {
    /// Two ways to finish "How do I …".
    pub goals: [&'static str; 2],
    pub steps: &'static [&'static str],
    /// What a wrong reply gives as the last step.
    pub mistake: &'static str,
}

const fn task(goals: [&'static str; 2], steps: &'static [&'static str], mistake: &'static str) -> Task {
    Task { goals, steps, mistake }
}

#[rustfmt::skip]
pub(super) static TASKS: [Task; 24] = [
    task(["reset my password", "get a new password"], &["open Settings", "choose Account", "press Reset"], "press Delete"),
    task(["print a page", "use the printer"], &["open the file", "press Print"], "press Delete"),
    task(["connect to wifi", "get online"], &["open Settings", "choose Network", "type the wifi password"], "type your name"),
    task(["track my order", "find my parcel"], &["open Orders", "press Track"], "press Return"),
    task(["turn on dark mode", "use the dark theme"], &["open Settings", "choose Display", "pick Dark"], "pick Light"),
    task(["pay my bill", "make a payment"], &["open Billing", "choose a card", "press Pay"], "press Cancel"),
    task(["restart the router", "fix my internet"], &["unplug it", "wait ten seconds", "plug it back in"], "leave it off"),
    task(["save a file", "keep my work"], &["open the menu", "press Save"], "press Cancel"),
    task(["change my email", "update my email address"], &["open Settings", "choose Account", "type the new address"], "type the old address"),
    task(["return an item", "get a refund"], &["open Orders", "choose the item", "press Return"], "press Track"),
    task(["charge my phone", "fix a low battery"], &["plug in the cable", "wait one hour"], "wait ten seconds"),
    task(["share a file", "send a file"], &["open the file", "press Share", "type an address"], "type your password"),
    task(["update the app", "get the latest version"], &["open the Store", "find the app", "press Update"], "press Delete"),
    task(["fix a paper jam", "clear a paper jam"], &["open the tray", "pull out the paper", "close the tray"], "add more paper"),
    task(["change my name", "update my name"], &["open your profile", "type the new name"], "type the old name"),
    task(["back up my files", "make a backup"], &["open Settings", "choose Backup", "press Start"], "press Cancel"),
    task(["cancel my plan", "stop my subscription"], &["open Billing", "choose your plan", "press Cancel"], "press Pay"),
    task(["restart my laptop", "fix a frozen laptop"], &["hold the power button", "wait ten seconds", "press it again"], "leave it off"),
    task(["add a photo", "change my photo"], &["open your profile", "choose a photo", "press Save"], "press Cancel"),
    task(["turn off the sound", "mute my phone"], &["open the menu", "press Mute"], "press Start"),
    task(["restore a file", "get a lost file back"], &["open the Bin", "choose the file", "press Restore"], "press Delete"),
    task(["make the text bigger", "change the text size"], &["open Settings", "choose Display", "pick Large"], "pick Small"),
    task(["delete my account", "close my account"], &["open Settings", "choose Account", "press Delete"], "press Save"),
    task(["change the language", "use another language"], &["open your profile", "pick a language", "press Save"], "press Reset"),
];

pub(super) const TASK_FRAMES: [&str; 10] = [
    "How do I {}?",
    "How can I {}?",
    "I need to {}.",
    "Can you help me {}?",
    "What is the best way to {}?",
    "Tell me how to {}.",
    "I want to {}.",
    "Please help me {}.",
    "How to {}?",
    "{}",
];

/// Something to know, in two statements.
pub(super) struct Fact {
    pub questions: [&'static str; 2],
    /// Finishes "Tell me about …".
    pub subject: &'static str,
    pub statements: [&'static str; 2],
    /// What a wrong reply gives as the first statement.
    pub mistake: &'static str,
}

pub(super) static FACTS: [Fact; 12] = [
    Fact {
        questions: ["When is the help desk open?", "What time do you open?"],
        subject: "your opening hours",
        statements: ["we open at nine", "we close at five"],
        mistake: "we open at ten",
    },
    Fact {
        questions: ["How long does delivery take?", "When will my order arrive?"],
        subject: "delivery",
        statements: ["delivery takes three days", "it is free"],
        mistake: "delivery takes ten days",
    },
    Fact {
        questions: ["How much does a plan cost?", "What is the price?"],
        subject: "your prices",
        statements: ["a plan costs five dollars a month", "the first month is free"],
        mistake: "a plan costs nine dollars a month",
    },
    Fact {
        questions: ["Where is the help desk?", "Where can I find you?"],
        subject: "your office",
        statements: ["we are on the first floor", "look for the green door"],
        mistake: "we are on the top floor",
    },
    Fact {
        questions: ["How much storage do I have?", "How much space do I get?"],
        subject: "storage",
        statements: ["each plan has ten gigabytes", "backups are free"],
        mistake: "each plan has two gigabytes",
    },
    Fact {
        questions: ["How long is the warranty?", "Is there a warranty?"],
        subject: "the warranty",
        statements: ["the warranty lasts two years", "repairs are free"],
        mistake: "the warranty lasts five years",
    },
    Fact {
        questions: ["What makes a good password?", "How long should a password be?"],
        subject: "strong passwords",
        statements: ["use at least ten letters", "never share it"],
        mistake: "use at least three letters",
    },
    Fact {
        questions: ["How long does the battery last?", "How good is the battery?"],
        subject: "battery life",
        statements: ["the battery lasts nine hours", "it charges in one hour"],
        mistake: "the battery lasts two hours",
    },
    Fact {
        questions: ["Are you open on weekends?", "Are you open on Sunday?"],
        subject: "weekends",
        statements: ["we are closed on weekends", "we are back on Monday"],
        mistake: "we are open on weekends",
    },
    Fact {
        questions: ["How many devices can I use?", "Is there a device limit?"],
        subject: "the device limit",
        statements: ["the limit is three devices", "they share one account"],
        mistake: "the limit is nine devices",
    },
    Fact {
        questions: ["What is the wifi called?", "Which network should I use?"],
        subject: "the guest network",
        statements: ["the network is called Guest", "it is free"],
        mistake: "the network is called Store",
    },
    Fact {
        questions: ["Where is the printer?", "Which room is the printer in?"],
        subject: "the print room",
        statements: ["the printer is in room two", "paper is in the top tray"],
        mistake: "the printer is in room five",
    },
];

pub(super) const FACT_FRAMES: [&str; 4] =
    ["Tell me about {}.", "Can you tell me about {}?", "I want to know about {}.", "What about {}?"];

/// `{}` stands for the first number, then the second.
pub(super) const SUM_FRAMES: [&str; 8] = [
    "What is {} plus {}?",
    "What is {} + {}?",
    "How much is {} plus {}?",
    "Can you add {} and {}?",
    "Please add {} and {}.",
    "What is the sum of {} and {}?",
    "What is {}+{}?",
    "{}+{}",
];
