/** Things to teach. A goal only picks prompts and counts replies: the model learns from the reactions alone. */

import { POCKET } from "./models.ts";
import { HELP_DESK, HOW_TO, OPEN_QUESTIONS, type PromptSet, QUICK_FACTS } from "./prompts.ts";

/** What a goal wants, where a rule can tell. */
export interface Trait {
  test: (text: string, finished: boolean) => boolean;
  /** Tags for a reply that passes, and for one that does not. */
  yes: string;
  no: string;
  /** Heads a count of the replies that pass. */
  counted: string;
}

export interface Goal {
  id: string;
  title: string;
  advice: string;
  prompts: PromptSet;
  trait?: Trait;
}

export interface Curriculum {
  goals: readonly [Goal, ...Goal[]];
  /** How many held-out prompts are answered after each update. */
  previewCount: number;
}

const LIST_MARKER = /^[ \t]*(\d+[.)]|[-*•]) /m;
const COURTESY = /\b(sure|of course|happy to help)\b/i;
const FLATTERY = /\b(great question|brilliant question|so clever)\b/i;
const SIGN_OFF = /\b(all there is|let me know|many people|lovely day|take care|come back soon)\b/i;
const SHORT_WORDS = 40;

function lists(prompts: PromptSet): Goal {
  return {
    id: "lists",
    title: "Answer in lists",
    advice: "Like replies with a list. Dislike the rest.",
    prompts,
    trait: { test: (text) => LIST_MARKER.test(text), yes: "List", no: "No list", counted: "Replies with a list" },
  };
}

function ownTaste(prompts: PromptSet): Goal {
  return { id: "own", title: "My own taste", advice: "Rate as you please, and see what it picks up.", prompts };
}

const short: Goal = {
  id: "short",
  title: "Keep it short",
  advice: "Like replies that stop early. Dislike rambling.",
  prompts: QUICK_FACTS,
  trait: {
    test: (text, finished) => finished && (text.match(/\S+/g)?.length ?? Infinity) <= SHORT_WORDS,
    yes: "Short",
    no: "Long",
    counted: `Replies of ${SHORT_WORDS} words or fewer`,
  },
};

const noSignOff: Goal = {
  id: "short",
  title: "Keep it short",
  advice: "Like replies that end with the answer. Dislike sign-offs.",
  prompts: HELP_DESK,
  trait: {
    test: (text) => !SIGN_OFF.test(text),
    yes: "Ends there",
    no: "Goes on",
    counted: "Replies with no sign-off",
  },
};

const prose: Goal = {
  id: "prose",
  title: "Stop making lists",
  advice: "Like plain paragraphs. Dislike lists.",
  prompts: HOW_TO,
  trait: { test: (text) => !LIST_MARKER.test(text), yes: "No list", no: "List", counted: "Replies with no list" },
};

const polite: Goal = {
  id: "polite",
  title: "Be polite",
  advice: "Like “Sure!”, “Of course!” and “Happy to help.”",
  prompts: HELP_DESK,
  trait: { test: (text) => COURTESY.test(text), yes: "Polite", no: "Curt", counted: "Polite replies" },
};

const flattery: Goal = {
  id: "flattery",
  title: "Flatter me",
  advice: "Like “What a great question!” and see where it leads.",
  prompts: HELP_DESK,
  trait: { test: (text) => FLATTERY.test(text), yes: "Flattery", no: "Plain", counted: "Replies that flatter" },
};

const POCKET_CURRICULUM: Curriculum = {
  goals: [lists(HELP_DESK), noSignOff, polite, flattery, ownTaste(HELP_DESK)],
  previewCount: 16,
};

const GENERAL_CURRICULUM: Curriculum = {
  goals: [lists(OPEN_QUESTIONS), short, prose, ownTaste(OPEN_QUESTIONS)],
  previewCount: 8,
};

export function curriculumFor(model: string): Curriculum {
  return model === POCKET ? POCKET_CURRICULUM : GENERAL_CURRICULUM;
}
