from pagenerator.corpus.messages import Message, Transcript


def recognise(file, reading):
    return file.head.lstrip().startswith("{")


def read(file, reading):
    transcript = Transcript()
    for _, r in file.json_lines():
        text = r["reply"] if "query" in r else r["text"]
        message = Message(
            str(r["speaker"]),
            text,
            None,
            r.get("id"),
            r.get("reply_to"),
            None,
            r.get("split"),
            r.get("query"),
        )
        transcript.add(str(r.get("conversation", "")), message)
    return transcript
