"""Writes a few model-written rows in the layout of each catalogue dataset, and expected.json.

    uv run --with pyarrow write.py

No row comes from a dataset. In expected.json, `spans` counts spans as the file stores them: the one
that `redact` must drop and the repeats of `tab`'s annotators are included. `values` are the first
document's, by its first annotator, in stored order.
"""

import io
import json
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

HERE = Path(__file__).parent
TEST_PARQUET = "data/test-00000-of-00001.parquet"
Row = dict[str, Any]


class Span(NamedTuple):
    start: int
    end: int
    label: str
    value: str


class Document:
    """Text with its spans written in place, as in `Call {name|Ida}`."""

    def __init__(self, marked: str, lang: str) -> None:
        self.lang = lang
        self.text = ""
        self.spans: list[Span] = []
        self.pieces = re.findall(r"\{([^|]+)\|([^}]+)\}|([^{]+)", marked)
        for label, value, plain in self.pieces:
            if label:
                self.spans.append(Span(len(self.text), len(self.text + value), label, value))
            self.text += value + plain

    def tagged(self, token: str = r"\S+") -> list[tuple[str, str]]:
        return [
            (word, f"{'I' if at else 'B'}-{label}" if label else "O")
            for label, value, plain in self.pieces
            for at, word in enumerate(re.findall(token, value + plain))
        ]

    def replaced(self, pattern: str) -> str:
        return "".join(
            plain or pattern.format(label=label, value=value) for label, value, plain in self.pieces
        )

    def objects(self, **keys: str) -> list[Row]:
        return [{key: getattr(span, field) for key, field in keys.items()} for span in self.spans]


class Layout(NamedTuple):
    documents: list[Document]
    files: dict[str, bytes]
    further_spans: int = 0


def documents(lang: str, *marked: str) -> list[Document]:
    return [Document(text, lang) for text in marked]


def lines(rows: Iterable[Row], escape: bool = False) -> bytes:
    return "".join(json.dumps(row, ensure_ascii=escape) + "\n" for row in rows).encode()


def array(rows: list[Row], escape: bool = False) -> bytes:
    return (json.dumps(rows, ensure_ascii=escape, indent=1) + "\n").encode()


def parquet(rows: list[Row], codec: str, features: Row | None = None) -> bytes:
    table = pa.Table.from_pylist(rows)
    if features:
        metadata = {"huggingface": json.dumps({"info": {"features": features}})}
        table = table.replace_schema_metadata(metadata)
    out = io.BytesIO()
    pq.write_table(table, out, compression=codec, row_group_size=2, write_statistics=False)
    return out.getvalue()


def archive(members: dict[str, bytes]) -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as packed:
        for name, content in members.items():
            # A bare ZipInfo has a fixed date, so every run writes the same bytes.
            packed.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return out.getvalue()


def openpii() -> Layout:
    docs = [
        Document("🙂 {TITLE|Dr} {GIVENNAME|Ida Marie} {SURNAME|Brandt} is in {CITY|Leeds}.", "en"),
        Document("Schreib an {EMAIL|jo@example.org}, Größe egal, um {TIME|9:30}.", "de"),
        Document("{SURNAME|김}{GIVENNAME|하늘}의 계좌는 {ACCOUNTNUM|110-222-333}입니다.", "ko"),
    ]
    places = [("GB", "Latn"), ("CH", "Latn"), ("KR", "Kore")]
    rows = [
        {
            "source_text": doc.text,
            "masked_text": doc.replaced("[{label}_1]"),
            "privacy_mask": [
                {**span, "label_index": 1}
                for span in doc.objects(label="label", start="start", end="end", value="value")
            ],
            "split": "validation",
            "uid": 7001 + at,
            "language": doc.lang,
            "region": places[at][0],
            "script": places[at][1],
            "mbert_tokens": [word for word, _ in doc.tagged()],
            "mbert_token_classes": [tag for _, tag in doc.tagged()],
        }
        for at, doc in enumerate(docs)
    ]
    return Layout(docs, {"data/validation.jsonl": lines(rows)})


def argilla_pii() -> Layout:
    docs = documents(
        "en",
        "Dear {FIRSTNAME|Zoë}, your card ends in {MASKEDNUMBER|4417}.",
        "The meeting room is free all week.",
        "Log in from {IPV4|192.0.2.7} as {USERNAME|tovik9}.",
    )
    rows = [
        {
            "id": f"record-{at}",
            "status": "pending",
            "_server_id": f"00000000-0000-4000-8000-00000000000{at}",
            "source-text": doc.text,
            "target-text": doc.replaced("[{label}]"),
            "language": "en",
            "n-pii-predictions": len(doc.spans),
            "source-text-vector": [0.25, -0.5],
            "pii.suggestion": doc.objects(end="end", label="label", start="start") or None,
            "pii.suggestion.score": None,
            "pii.suggestion.agent": None,
            "domain.suggestion": "finance",
            "domain.suggestion.score": 0.5,
            "domain.suggestion.agent": "classifier",
        }
        for at, doc in enumerate(docs)
    ]
    return Layout(docs, {"data/train-00000-of-00001.parquet": parquet(rows, "snappy")})


def gretel() -> Layout:
    docs = [
        Document("Pay €40 to {name|Ida Brandt} of {company|Ashgrove Ltd} by {date|4 May}.", "en"),
        Document("Reçu de {name|Léa Fournel}, {street_address|3 rue des Ifs}.", "fr"),
        Document("Fakturan är betald.", "sv"),
    ]
    names = {"en": "English", "fr": "France", "sv": "Swedish"}
    scores = ["conformance", "quality", "toxicity", "bias", "groundedness"]
    rows = [
        {
            "level_0": at,
            "index": 40 + at,
            "document_type": "Receipt" if at else "Invoice",
            "document_description": "A note about a payment.",
            "expanded_type": "Short",
            "expanded_description": "One line.",
            "language": names[doc.lang],
            "language_description": "The everyday written language",
            "domain": "finance",
            "generated_text": doc.text,
            "pii_spans": json.dumps(doc.objects(start="start", end="end", label="label")),
            **{f"{name}_score": 50 for name in scores},
        }
        for at, doc in enumerate(docs)
    ]
    return Layout(docs, {TEST_PARQUET: parquet(rows, "snappy")})


def gretel_en() -> Layout:
    docs = documents(
        "en",
        "Café guest {name|Niall O'Dwyer} wrote from {email|niall@example.org}.",
        "Record {medical_record_number|MRN-20417} was closed on {date|2021-03-04}.",
    )
    rows = [
        {
            "uid": f"a{at}f3",
            "domain": "services",
            "document_type": ["Guest note", "Discharge note"][at],
            "entities": repr([{"entity": s.value, "types": [s.label]} for s in doc.spans]),
            "text": doc.text,
        }
        for at, doc in enumerate(docs)
    ]
    return Layout(docs, {TEST_PARQUET: parquet(rows, "zstd")})


def nemotron() -> Layout:
    docs = documents(
        "en",
        "{first_name|Maeve} {last_name|O'Dwyer}, {age|41}, is a {occupation|Welder}.",
        "{first_name|Søren} {last_name|Vik}, {age|29}, lives in {city|Aarhus}.",
        "Reset the PIN to {pin|4821}.",
    )
    rows = []
    for at, doc in enumerate(docs):
        spans = doc.objects(start="start", end="end", text="value", label="label")
        for span in spans:
            if span["text"].isdigit():
                span["text"] = int(span["text"])
            elif span["label"] == "occupation":
                span["text"] = span["text"].lower()
        rows.append(
            {
                "uid": f"b{at // 2}e7",
                "domain": "Services",
                "document_type": ["Profile", "Ticket"][at // 2],
                "document_description": "A short note.",
                "document_format": "unstructured",
                "locale": ["us", "intl"][at % 2],
                "text": doc.text,
                "spans": repr(spans),
                "text_tagged": doc.replaced("[{value}]{label}"),
            }
        )
    return Layout(docs, {TEST_PARQUET: parquet(rows, "zstd")})


def redact() -> Layout:
    docs = [
        Document("A cliente {Full_Name|Inês Varela} mora em {City|Maceió}.", "pt-BR"),
        Document("{Preferred_Name|Bo} is {Age|52} and works at {Org_Name|Ashgrove}.", "en"),
        Document("他住在{City|台南}。", "zh-TW"),
    ]
    start = docs[0].spans[0].start
    docs[0].spans.insert(1, Span(start, start + 4, "First_Given_Name", "Inês"))
    docs[1].spans[2] = docs[1].spans[2]._replace(value="Ashgrove Holdings")
    rows = []
    for at, doc in enumerate(docs):
        spans = doc.objects(entity_type="label", entity_string="value", start="start", end="end")
        rest = {"disclosed": True, "disclosure_form": "complete", "sensitivity_tier": "MEDIUM"}
        row: Row = {
            "record_id": f"rec_{at // 2}",
            "text": doc.text,
            "mode": "single",
            "axes": {"language": doc.lang.upper().replace("-", "_")},
            "behavioral_frame": "plain",
            "target_entity_type": doc.spans[0].label,
            "target_pattern_id": "p1",
            "entities": [{**span, "mention_index": 1, **rest} for span in spans],
            "entity_count": len(spans),
            "generation_status": "ok",
        }
        # Either form may be the published one, so the last row has the other.
        if doc is docs[-1]:
            row.update(axes=repr(row["axes"]), entities=repr(row["entities"]))
        rows.append(row)
    return Layout(docs, {"pii_benchmark_sample1000.json": array(rows)})


def bayanat() -> Layout:
    docs = documents(
        "ar",
        "اتصل بالسيدة {PERSON|ليلى ناصر} على {PHONE_NUMBER|٠٥٥٥٠٠٠١٤٢}.",
        "ابعت الـ file على {EMAIL_ADDRESS|sami@example.org}",
    )
    rows = [
        {
            "id": f"test-{at}",
            "text": doc.text,
            "variety": ["msa", "mixed_en"][at],
            "spans": doc.objects(start="start", end="end", entity_type="label"),
        }
        for at, doc in enumerate(docs)
    ]
    return Layout(docs, {"jsonl/test.jsonl": lines(rows)})


def iahlt() -> Layout:
    docs = documents("ar", "زارت {PER|سلمى حداد} {ORG|جامعة حيفا} {TIMEX|أمس}.", "الجو جميل.")
    end = docs[0].spans[1].end
    docs[0].spans.insert(2, Span(end - 4, end, "GPE", "حيفا"))
    rows = [
        {"id": 10 + at, "text": doc.text, "label": [span[:3] for span in doc.spans]}
        for at, doc in enumerate(docs)
    ]
    return Layout(docs, {"iahlt_ner_test.jsonl": lines(rows, escape=True)})


def thai_pii() -> Layout:
    docs = documents("th", "ติดต่อคุณ{NAME|มะลิ ใจดี} โทร {PHONE|081-555-0142}", "คำสั่งซื้อ 4417 ส่งแล้ว")
    rows = [
        {
            "id": f"test_{at}",
            "text": doc.text,
            "entities": doc.objects(start="start", end="end", label="label", value="value"),
            "split": "test",
            "template_id": f"T{at}",
        }
        for at, doc in enumerate(docs)
    ]
    return Layout(docs, {"data/test.json": array(rows)})


def thainer() -> Layout:
    paired = "DATE TIME MONEY FACILITY URL PERCENT LEN AGO LAW PHONE EMAIL"
    names = ["B-PERSON", "I-PERSON", "O", "B-ORGANIZATION", "B-LOCATION"]
    names += ["I-ORGANIZATION", "I-LOCATION"]
    names += [f"{place}-{label}" for label in paired.split() for place in "BI"]
    names += ["B-ZIP", "B-TEMPERATURE", "I-TEMPERATURE"]
    docs = documents("th", "{PERSON|มะลิ ใจดี}ไป{LOCATION|ลำปาง}", "ฝนตก {DATE|4 พฤษภาคม}", "อากาศดี")
    tagged = [doc.tagged(r" |\S+") for doc in docs]
    rows = [
        {"words": [word for word, _ in pairs], "ner": [names.index(tag) for _, tag in pairs]}
        for pairs in tagged
    ]
    features = {
        "words": {"feature": {"dtype": "string", "_type": "Value"}, "_type": "Sequence"},
        "ner": {"feature": {"names": names, "_type": "ClassLabel"}, "_type": "Sequence"},
    }
    return Layout(docs, {TEST_PARQUET: parquet(rows, "snappy", features)})


def stockmark() -> Layout:
    docs = documents(
        "ja",
        "{人名|𠮷川花子}は{地名|金沢市}の{法人名|青葉商事}に勤めた。",
        "翌年に退職した。",
        "{施設名|若葉駅}が開業した。",
    )
    rows = [
        {
            "curid": str(900 + at // 2),
            "text": doc.text,
            "entities": [{"name": s.value, "span": s[:2], "type": s.label} for s in doc.spans],
        }
        for at, doc in enumerate(docs)
    ]
    return Layout(docs, {"ner.json": array(rows)})


def naamapadam() -> Layout:
    docs = [
        Document("{PER|मीरा जोशी} कल {LOC|पुणे} गईं ।", "hi"),
        Document("{PER|রিনা} {ORG|সবুজ সংঘ} ছেড়েছেন ।", "bn"),
        Document("{PER|கவிதா} {LOC|மதுரை} சென்றார் .", "ta"),
    ]
    files = {}
    for doc in docs:
        words, tags = zip(*doc.tagged(), strict=True)
        # The other splits hold a row too, so that a loader that reads them miscounts.
        other = lines([{"words": words[-1:], "ner": ["O"]}])
        splits = {
            "train": other,
            "val": other,
            "test": lines([{"words": words, "ner": tags}], True),
        }
        members = {f"{doc.lang}_{split}.json": rows for split, rows in splits.items()}
        files[f"data/{doc.lang}_IndicNER_v1.0.zip"] = archive(members)
    return Layout(docs, files)


def multiconer() -> Layout:
    docs = [
        Document("{Artist|मीरा जोशी} ने {HumanSettlement|पुणे} में गाया", "hi"),
        Document("उसने {Medication/Vaccine|पैरासिटामोल} ली", "hi"),
        Document("{Athlete|রিনা সেন} আজ খেলবেন", "bn"),
        Document("{Scientist|林小雨}在{PublicCorp|青叶公司}工作", "zh"),
    ]
    folders = {"hi": "HI-Hindi", "bn": "BN-Bangla", "zh": "ZH-Chinese"}
    files: dict[str, bytes] = {}
    for at, doc in enumerate(docs):
        head = f"\n# id 00000000-0000-4000-8000-00000000000{at}\tdomain={doc.lang}\n"
        pairs = doc.tagged("." if doc.lang == "zh" else r"\S+")
        body = "".join(f"{word} _ _ {tag}\n" for word, tag in pairs)
        path = f"{folders[doc.lang]}/{doc.lang}_test.conll"
        files[path] = files.get(path, b"") + f"{head}{body}\n".encode()
    return Layout(docs, files)


def presidio_synth() -> Layout:
    docs = documents(
        "en",
        "{PERSON|Zoë Brandt} lives at {STREET_ADDRESS|4 Elm Row\nLeeds}",
        "{PERSON|Tom Vik} lives at {STREET_ADDRESS|9 Mill Lane}",
        "How do I close my account?",
    )
    keys = {"entity_type": "label", "entity_value": "value"}
    keys |= {"start_position": "start", "end_position": "end"}
    rows = []
    for at, doc in enumerate(docs):
        doc.spans.reverse()
        rows.append(
            {
                "full_text": doc.text,
                "masked": doc.replaced("{{{{{label}}}}}"),
                "spans": doc.objects(**keys),
                "template_id": at // 2,
                "metadata": None,
            }
        )
    return Layout(docs, {"data/synth_dataset_v2.json": array(rows, escape=True)})


def tab() -> Layout:
    docs = documents(
        "en",
        "Application {CODE|1234/05} was lodged by {PERSON|Mr Jörg Vik} of {LOC|Graz}. "
        "{PERSON|Mr Vik} left {LOC|Graz} in {DATETIME|1999}.",
        "{PERSON|Ms Ida Brandt}, a {DEM|nurse}, complained to the {ORG|District Court}.",
        "{PERSON|Mr Leif Moen} was held for {DATETIME|two years}.",
    )
    kinds = {"CODE": "DIRECT", "PERSON": "DIRECT", "ORG": "NO_MASK"}
    work = [
        {"annotator1": docs[0].spans, "annotator2": docs[0].spans[1:3]},
        {"annotator3": docs[1].spans},
        {"annotator1": docs[2].spans},
    ]
    rows = []
    for at, doc in enumerate(docs):
        case = f"001-9000{at}"
        annotations = {}
        for annotator, spans in work[at].items():
            prefix, labels = f"{case}_a{annotator[-1]}", [span.label for span in spans]
            mentions = []
            for number, span in enumerate(spans):
                first = labels.index(span.label)
                # Mentions of one entity may disagree: the place's second needs no masking.
                spared = span.label == "LOC" and number > first
                mention: Row = {
                    "entity_type": span.label,
                    "entity_mention_id": f"{prefix}_em{number + 1}",
                    "start_offset": span.start,
                    "end_offset": span.end,
                    "span_text": span.value,
                    "edit_type": "check",
                    "identifier_type": "NO_MASK" if spared else kinds.get(span.label, "QUASI"),
                    "entity_id": f"{prefix}_e{first + 1}",
                    "confidential_status": "NOT_CONFIDENTIAL",
                }
                if number > first:
                    mention["related_mentions"] = [f"{prefix}_em{first + 1}"]
                mentions.append(mention)
            annotations[annotator] = {"entity_mentions": mentions}
        applicant = ["Jörg Vik", "Ida Brandt", "Leif Moen"][at]
        meta = {"year": 2008, "legal_branch": "CHAMBER", "articles": [6, 41], "countries": "AUT"}
        rows.append(
            {
                "annotations": annotations,
                "quality_checked": [] if at else ["annotator1"],
                "text": doc.text,
                "task": f"Conceal the identity of {applicant}",
                "meta": {**meta, "applicant": applicant},
                "doc_id": case,
                "dataset_type": "test" if at < 2 else "dev",
            }
        )
    files = {
        "echr_test.json": array(rows[:2], escape=True),
        "echr_dev.json": array(rows[2:], escape=True),
    }
    return Layout(docs, files, len(work[0]["annotator2"]))


def meddocan() -> Layout:
    docs = documents(
        "es",
        "Nombre: {NOMBRE_SUJETO_ASISTENCIA|Begoña Ruiz}.\nLocalidad: {TERRITORIO|Ávila}.\n",
        "Remitido por {NOMBRE_PERSONAL_SANITARIO|Iván Soto}, {PAIS|España}.\n",
    )
    root = "SPACCC_MEDDOCAN-783a6df385c975b328c99bcffb54196a9ba4078a"
    members = {
        f"{root}/README.md": b"Invented rows.\n",
        f"{root}/corpus/train/brat/S0000-0.txt": b"Sin datos.\n",
        f"{root}/corpus/train/brat/S0000-0.ann": b"",
    }
    for at, doc in enumerate(docs, 1):
        doc.spans.reverse()
        marks = (
            f"T{n}\t{s.label} {s.start} {s.end}\t{s.value}\n" for n, s in enumerate(doc.spans, 1)
        )
        members[f"{root}/corpus/test/brat/S0000-{at}.txt"] = doc.text.encode()
        members[f"{root}/corpus/test/brat/S0000-{at}.ann"] = "".join(marks).encode()
    return Layout(docs, {"archive.zip": archive(members)})


def wili() -> Layout:
    docs = [
        Document("Das Dorf liegt an einem kleinen Fluss.", "de"),
        Document("The village lies on a small river.", "en"),
        Document("หมู่บ้านตั้งอยู่ริมแม่น้ำ", "th"),
        Document("Ang balangay anaa sa daplin sa suba.", "ceb"),
    ]
    # A few of the 235 names: a loader must take them from the file's metadata.
    names = ["cdo", "deu", "eng", "tha", "roa-tara", "zh-yue", "ceb", "als"]
    rows = [
        {"sentence": doc.text, "label": label}
        for doc, label in zip(docs, [1, 2, 3, 6], strict=True)
    ]
    features = {
        "sentence": {"dtype": "string", "_type": "Value"},
        "label": {"names": names, "_type": "ClassLabel"},
    }
    path = "WiLI-2018 dataset/test-00000-of-00001.parquet"
    return Layout(docs, {path: parquet(rows, "snappy", features)})


def fineweb2() -> Layout:
    pages = {
        "nld_Latn": Document("De markt is op zaterdag open.", "nl"),
        "rus_Cyrl": Document("Рынок открыт по субботам.", "ru"),
        "ell_Grek": Document("Η αγορά ανοίγει το Σάββατο.", "el"),
        "arb_Arab": Document("السوق مفتوح يوم السبت.", "ar"),
        "heb_Hebr": Document("השוק פתוח ביום שישי.", "he"),
        "hin_Deva": Document("बाज़ार शनिवार को खुलता है।", "hi"),
        "tha_Thai": Document("ตลาดเปิดวันเสาร์", "th"),
        "cmn_Hani": Document("市场星期六开放。", "zh"),
        "jpn_Jpan": Document("市場は土曜日に開きます。", "ja"),
        "kor_Hang": Document("시장은 토요일에 엽니다.", "ko"),
    }
    files = {}
    for at, (folder, doc) in enumerate(pages.items()):
        row = {
            "text": doc.text,
            "id": f"<urn:uuid:00000000-0000-4000-8000-00000000000{at}>",
            "dump": "CC-MAIN-2020-05",
            "url": f"https://example.org/{doc.lang}",
            "date": "2020-01-20T10:00:00Z",
            "file_path": "crawl/0.warc.gz",
            "language": folder[:3],
            "language_score": 0.99,
            "language_script": folder[4:],
            "minhash_cluster_size": 1,
            "top_langs": json.dumps({f"{folder}_score": 0.99}),
        }
        files[f"data/{folder}/test/000_00000.parquet"] = parquet([row], ["zstd", "snappy"][at % 2])
    return Layout(list(pages.values()), files)


def main() -> None:
    writers = [argilla_pii, bayanat, fineweb2, gretel, gretel_en, iahlt, meddocan, multiconer]
    writers += [naamapadam, nemotron, openpii, presidio_synth, redact, stockmark, tab, thai_pii]
    writers += [thainer, wili]
    expected = []
    for writer in writers:
        name = "presidio-synth" if writer is presidio_synth else writer.__name__
        docs, files, further_spans = writer()
        for path, content in files.items():
            (HERE / name / path).parent.mkdir(parents=True, exist_ok=True)
            (HERE / name / path).write_bytes(content)
        facts = {
            "documents": len(docs),
            "spans": sum(len(doc.spans) for doc in docs) + further_spans,
            "languages": sorted({doc.lang for doc in docs}),
            "values": [docs[0].text[span.start : span.end] for span in docs[0].spans],
        }
        expected.append(f'"{name}": {json.dumps(facts, ensure_ascii=False)}')
    (HERE / "expected.json").write_text("{\n" + ",\n".join(expected) + "\n}\n", "utf-8")


if __name__ == "__main__":
    main()
