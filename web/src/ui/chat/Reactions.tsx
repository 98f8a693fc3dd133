import { Heart, type LucideIcon, ThumbsDown, ThumbsUp } from "lucide-preact";
import type { Conversation } from "../../state/conversation.ts";
import type { Choice, Exchange } from "../../state/exchange.ts";
import { Button } from "../controls.tsx";

type Option = [choice: Choice, name: string, icon?: LucideIcon];

const FOR_ONE: Option[] = [
  ["up", "Good reply", ThumbsUp],
  ["down", "Bad reply", ThumbsDown],
  ["love", "Love it", Heart],
];

const FOR_TWO: Option[] = [
  ["first", "A is better"],
  ["second", "B is better"],
  ["both-good", "Tie, both good"],
  ["both-bad", "Both bad"],
];

interface Props {
  conversation: Conversation;
  exchange: Exchange;
  showKeys: boolean;
}

export function Reactions({ conversation, exchange, showKeys }: Props) {
  const options = exchange.replies.value.length > 1 ? FOR_TWO : FOR_ONE;
  return (
    <div class="reactions">
      {options.map(([choice, name, icon], index) => (
        <Button
          key={choice}
          class={`reaction ${choice}`}
          icon={icon}
          label={icon && name}
          shortcut={String(index + 1)}
          showShortcut={showKeys}
          pressed={exchange.choice.value === choice}
          onClick={() => conversation.react(exchange, choice)}
        >
          {!icon && name}
        </Button>
      ))}
    </div>
  );
}
