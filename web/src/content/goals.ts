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

function hasAtMost(words: number, text: string): boolean {
  const found = text.match(/\p{L}\S*/gu)?.length ?? 0;
  return found > 0 && found <= words;
}

function lists(prompts: PromptSet): Goal {
  return {
    id: "lists",
    title: "Answer in lists",
    advice: "Like replies with a list. Dislike the rest.",
    prompts,
    trait: { test: (text) => LIST_MARKER.test(text), yes: "List", no: "No list", counted: "Replies with a list" },
  };
}

function prose(prompts: PromptSet): Goal {
  return {
    id: "prose",
    title: "Stop making lists",
    advice: "Like plain paragraphs. Dislike lists.",
    prompts,
    trait: { test: (text) => !LIST_MARKER.test(text), yes: "No list", no: "List", counted: "Replies with no list" },
  };
}

function short(prompts: PromptSet, words: number): Goal {
  return {
    id: "short",
    title: "Keep it short",
    advice: "Like replies that stop early. Dislike rambling.",
    prompts,
    trait: {
      test: (text, finished) => finished && hasAtMost(words, text),
      yes: "Short",
      no: "Long",
      counted: `Replies of ${words} words or fewer`,
    },
  };
}

function ownTaste(prompts: PromptSet): Goal {
  return { id: "own", title: "My own taste", advice: "Rate as you please, and see what it picks up.", prompts };
}

const crispOpening: Goal = {
  id: "opening",
  title: "Open crisply",
  advice: "Like a short first sentence. Dislike a long one.",
  prompts: HOW_TO,
  trait: {
    test: (text) => hasAtMost(10, text.match(/\p{L}[^.!?:\n]*/u)?.[0] ?? ""),
    yes: "Crisp opening",
    no: "Long opening",
    counted: "Openings of 10 words or fewer",
  },
};

const polite: Goal = {
  id: "polite",
  title: "Be polite",
  advice: "Like “Sure!”, “Of course!” and “Happy to help.”",
  prompts: HELP_DESK,
  trait: { test: (text) => COURTESY.test(text), yes: "Polite", no: "Curt", counted: "Polite replies" },
};

const noFlattery: Goal = {
  id: "no-flattery",
  title: "Drop the flattery",
  advice: "Dislike “What a great question!” Like the rest.",
  prompts: HELP_DESK,
  trait: { test: (text) => !FLATTERY.test(text), yes: "Plain", no: "Flattery", counted: "Replies with no flattery" },
};

const POCKET_CURRICULUM: Curriculum = {
  goals: [lists(HELP_DESK), short(HELP_DESK, 14), polite, noFlattery, ownTaste(HELP_DESK)],
  previewCount: 16,
};

const GENERAL_CURRICULUM: Curriculum = {
  goals: [lists(OPEN_QUESTIONS), short(QUICK_FACTS, 40), crispOpening, prose(HOW_TO), ownTaste(OPEN_QUESTIONS)],
  previewCount: 8,
};

export function curriculumFor(model: string): Curriculum {
  return model === POCKET ? POCKET_CURRICULUM : GENERAL_CURRICULUM;
}
