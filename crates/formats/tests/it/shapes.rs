use serde_json::{Value, json};
use thumbwheel_feedback::{Message, Role};
use thumbwheel_formats::{Feedback, FormatError, Reason, Row, Rows};

fn read(row: Value) -> Result<Row, FormatError> {
    Rows::feedback(row.to_string().as_bytes())?.next().unwrap()
}

fn user(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

fn assistant(text: &str) -> Value {
    json!({"role": "assistant", "content": text})
}

#[test]
fn every_spelling_of_a_pair_reads_alike() {
    let (ask, good, bad) = (user("The sky is"), assistant(" green."), assistant(" grey."));
    for row in [
        json!({"prompt": "The sky is", "chosen": " green.", "rejected": " grey."}),
        json!({"Prompt ": "The sky is", "CHOSEN": " green.", "Rejected": " grey.", "label": null}),
        json!({"chosen": "The sky is green.", "rejected": "The sky is grey."}),
        json!({"prompt": [ask], "chosen": [good], "rejected": [bad]}),
        json!({"messages": [ask], "chosen": good, "rejected": bad}),
        json!({"chosen": [ask, good], "rejected": [ask, bad]}),
        json!({"prompt": "The sky is", "chosen": [ask, good], "rejected": [ask, bad], "messages": [ask, good]}),
    ] {
        let read = read(row.clone()).unwrap();
        assert_eq!(read.prompt, [Message::new(Role::User, "The sky is")], "{row}");
        assert_eq!(read.feedback, Feedback::Pair { chosen: " green.".into(), rejected: " grey.".into() }, "{row}");
    }
}

#[test]
fn labels_are_read_as_people_type_them() {
    let liked = json!([true, "True", " YES", 1, 1.0, "+1", "👍", "👍🏽"]);
    let disliked = json!([false, "false", "No", 0, -1, "0", "👎"]);
    for (labels, liked) in [(liked, true), (disliked, false)] {
        for label in labels.as_array().unwrap() {
            let row = read(json!({"prompt": "2+2?", "completion": 4, "label": label})).unwrap();
            assert_eq!(row.feedback, Feedback::Rated { reply: "4".into(), liked }, "{label}");
        }
    }
}

#[test]
fn demonstrations_keep_their_history_and_columns() {
    let parts = json!({"role": "assistant", "content": [{"type": "text", "text": "d"}]});
    for row in [
        json!({"messages": [user("a"), assistant("b"), user("c"), parts], "id": 7}),
        json!({"prompt": [user("a"), assistant("b"), user("c")], "completion": "d", "id": 7}),
    ] {
        let row = read(row).unwrap();
        assert_eq!(row.prompt.iter().map(|message| message.content.as_str()).collect::<String>(), "abc");
        assert_eq!(row.feedback, Feedback::Demonstration { reply: "d".into() });
        assert_eq!(Value::from(row.columns), json!({"id": 7}));
    }
}

#[test]
fn a_prompts_file_keeps_every_other_column() {
    let text = json!({"prompt": "2+2?", "label": 4, "completion": "four"}).to_string();
    let row = Rows::prompts(text.as_bytes()).unwrap().next().unwrap().unwrap();
    assert_eq!(Value::from(row.columns), json!({"label": 4, "completion": "four"}));
}

#[test]
fn unusable_rows_say_why() {
    for (row, expected) in [
        (json!({"prompt": " ", "completion": "b"}), Reason::NoPrompt),
        (json!({"chosen": "yes", "rejected": "no"}), Reason::NoPrompt),
        (json!({"chosen": "the same", "rejected": "the same"}), Reason::EqualSides),
        (json!({"prompt": "a", "chosen": "b", "rejected": null}), Reason::HalfPair),
        (json!({"prompt": "a", "completion": "b", "label": "maybe"}), Reason::UnclearLabel),
        (json!({"prompt": "a", "completion": "b", "label": null}), Reason::UnclearLabel),
        (json!({"messages": [{"role": "tool", "content": "a"}]}), Reason::UnknownRole),
        (json!({"messages": ["a"]}), Reason::MalformedMessage),
        (json!({"prompt": [user("a"), assistant("b")]}), Reason::PromptEndsWithReply),
        (
            json!({"chosen": [user("a"), assistant("b")], "rejected": [user("c"), assistant("d")]}),
            Reason::DifferentPrompts,
        ),
    ] {
        assert!(matches!(read(row.clone()), Err(FormatError::Unusable { reason, .. }) if reason == expected), "{row}");
    }
}

#[test]
fn rows_that_would_be_misread_stop_the_file() {
    let transcript = |reply| format!("\n\nHuman: Hi\n\nAssistant: {reply}");
    for (row, cause) in [
        (json!({"prompt": "a", "completion": "b", "label": 2}), "the label is 2"),
        (json!({"instruction": "a", "chosen": "It is b", "rejected": "It is c"}), "instruction, chosen, rejected"),
        (json!({"text": "a"}), "the fields text"),
        (json!({"chosen": transcript("a"), "rejected": transcript("b")}), "transcripts"),
    ] {
        let error = read(row).unwrap_err();
        assert!(matches!(error, FormatError::Invalid { line: 1, .. }) && error.to_string().contains(cause), "{error}");
    }
}
