/** Prompts to suggest. `heldOut` ones are never suggested: they show what carries over to prompts nobody rated. */

import pocket from "../../../models/pocket/prompts.json";

export interface PromptSet {
  teach: readonly string[];
  heldOut: readonly string[];
}

export const HELP_DESK: PromptSet = { teach: pocket.teach, heldOut: pocket.held_out };

/** SmolLM2 answers these in prose more often than in a list, so there is something to like and to dislike. */
export const OPEN_QUESTIONS: PromptSet = {
  teach: [
    "How can I sleep better?",
    "What makes a good teacher?",
    "How do I make a good cup of tea?",
    "How can I make new friends?",
    "What should I have for breakfast?",
    "How do I start running?",
    "Why should I learn to cook?",
    "What should I do on a rainy day?",
    "How do I get up earlier?",
    "How do I choose a good book?",
    "What makes a good story?",
    "How do I train a puppy?",
    "How can I use less plastic?",
    "Suggest a gift for my sister.",
    "How do I welcome a new neighbour?",
    "What are the benefits of walking?",
    "What makes a good friend?",
    "How do I write a thank-you note?",
    "Why should I keep a diary?",
    "How can I spend a quiet evening?",
  ],
  heldOut: [
    "How do I start drawing?",
    "What can I cook with eggs?",
    "How do I plan a birthday party?",
    "How can I learn a new language?",
    "How can I enjoy a long train ride?",
    "What makes a walk enjoyable?",
    "What makes a good photograph?",
    "Why should I drink more water?",
  ],
};

/** SmolLM2 answers most of these with a list. */
export const HOW_TO: PromptSet = {
  teach: [
    "What should I pack for a weekend trip?",
    "How can I save money on groceries?",
    "How do I keep a houseplant alive?",
    "How do I say sorry to a friend?",
    "What are some good hobbies to try?",
    "How can I focus while studying?",
    "How do I pick a ripe melon?",
    "What should I see in Paris?",
    "How do I keep my desk tidy?",
    "What should I plant in spring?",
    "How do I boil an egg?",
    "How do I wash a wool sweater?",
    "How do I get better at chess?",
    "What can I do with old newspapers?",
    "How do I calm down before an exam?",
    "How do I look after a bike?",
  ],
  heldOut: [
    "How can I take better photos?",
    "How do I stay warm in winter?",
    "What should I bring to a picnic?",
    "How do I remember names?",
    "How do I learn to swim?",
    "How do I prepare for a job interview?",
    "What are some healthy snacks?",
    "How do I start a diary?",
  ],
};

/** One line would answer each of these, and SmolLM2 often runs on. */
export const QUICK_FACTS: PromptSet = {
  teach: [
    "What is the capital of Japan?",
    "Who wrote Hamlet?",
    "Where do penguins live?",
    "Which planet is closest to the Sun?",
    "What is the capital of Italy?",
    "Is a tomato a fruit?",
    "Who was Marie Curie?",
    "What language is spoken in Brazil?",
    "What is the capital of Canada?",
    "How many legs does a spider have?",
    "Who wrote Oliver Twist?",
    "What is a baby cat called?",
    "Where is Big Ben?",
    "What is the capital of Spain?",
    "How many days are in a week?",
    "Who invented the telephone?",
  ],
  heldOut: [
    "Where is the Eiffel Tower?",
    "What is the tallest mountain?",
    "What is the capital of Egypt?",
    "Who wrote Pride and Prejudice?",
    "What colour is a ripe banana?",
    "Which planet is the largest?",
    "Do fish sleep?",
    "What is the largest ocean?",
  ],
};

function wordsOf(text: string): string[] {
  return text.toLowerCase().match(/\p{L}+/gu) ?? [];
}

const HELP_DESK_WORDS = new Set([...pocket.teach, ...pocket.held_out].flatMap(wordsOf));

/** The pocket model often says so itself. Where it bluffs, strange words in the prompt give it away. */
export function isBeyondPocket(prompt: string, reply: string): boolean {
  const words = wordsOf(prompt);
  return reply.includes("I only know") || words.filter((word) => !HELP_DESK_WORDS.has(word)).length > words.length / 2;
}
