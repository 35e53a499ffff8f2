"""Measures the quote check on generated visit notes: python -m benchmarks.quotes [--tuning]

The templates are model-written. The tuning and reporting cases share no template, filling or seed.
"""

import argparse
import random
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from scipy.stats import binomtest

from calibrator.metrics.quotes import MIN_SIMILARITY, check_quotes

KINDS = ("reworded", "misattributed", "number", "negation", "opposite")
CASES_PER_KIND = 200
RECORDS = 5
SENTENCES = 6


class Templates(NamedTuple):
    """[a|b]: the record says a, and a rewording b. <a|b>: b drops or adds a negation. (a|b): b is a's opposite."""

    sentences: list[str]
    things: list[str]
    places: list[str]


TUNING = {
    "en": Templates(
        [
            "We [ordered|bought] {n} {thing}s for the {place} [last month|a month ago], and they arrived (late|early)",
            "The {thing} in the {place} <does not|does> [start|turn on] [when|if] the room is (cold|warm)",
            "[I think|I feel] the {thing} is [really |]too (expensive|cheap) for our {place}",
            "Our {place} <will|will not> [need|require] [another|an extra] {thing} within {n} weeks",
            "[Honestly, |]the staff in the {place} (like|dislike) the new {thing} [a lot|very much]",
            "[We have|We've] <never |>had [trouble|problems] with the {thing} in {n} years",
            "[Please send|Send us] a [quote|price] for {n} {thing}s before the {place} (opens|closes)",
            "The engineer <did not|did> [fix|repair] the {thing}, so the {place} [shut|closed] for {n} days",
        ],
        ["oven", "mixer", "freezer", "scale", "grill"],
        ["kitchen", "bakery", "canteen", "shop"],
    ),
    "zh": Templates(
        [
            "我们[上个月|上月]给{place}[订|买]了{n}台{thing}，到货很(慢|快)",
            "{place}的{thing}天冷[的时候|时]<不能|能>[正常|顺利]启动",
            "我[觉得|感觉]这款{thing}对{place}来说[实在|]太(贵|便宜)了",
            "{place}在{n}周[之内|内]<|不>[需要|要]再添{thing}",
            "[说实话，|]{place}的员工[都很|都挺](喜欢|讨厌)新的{thing}",
            "{thing}用了{n}年，[从来|一直]<没有|有>出过[故障|毛病]",
            "[请|麻烦]在{place}(开业|停业)[之前|前]发来{n}台{thing}的报价",
            "师傅<没|>修好{thing}，[所以|结果]{place}[停工|停]了{n}天",
        ],
        ["烤箱", "搅拌机", "冰柜", "电子秤", "烤炉"],
        ["后厨", "面包房", "食堂", "门店"],
    ),
}
REPORTING = {
    "en": Templates(
        [
            "The {thing} at our {place} [jams|gets stuck] [about|around] {n} times a week",
            "We <cannot|can> [renew|extend] the {thing} contract until the {place} [approves|signs off] the budget",
            "[Setting up|Installing] the {thing} took {n} hours, "
            "[which was|and that was] (longer|shorter) than planned",
            "[To be fair, |]your {thing} is [much|far] (quieter|louder) than the old model in the {place}",
            "[They are|They're] <not |>[satisfied|happy] with the {thing} training at the {place}",
            "Running costs for the {thing} (rose|fell) by {n}[ percent|%] [over|during] the winter",
            "The {place} manager <wants|does not want> to [try|test] {n} {thing}s [before|ahead of] the audit",
            "[There is|There's] <no|a> spare {thing} at the {place}, and that [worries|concerns] us",
            "[We would|We'd] (accept|refuse) a {n} month lease on the {thing} [if|provided] servicing is included",
            "Support [answered|replied] (quickly|slowly) when the {place} {thing} [broke down|failed]",
        ],
        ["printer", "scanner", "router", "projector", "shredder", "laptop"],
        ["warehouse", "clinic", "library", "depot", "studio"],
    ),
    "zh": Templates(
        [
            "{place}的{thing}[每周|每星期][大概|大约]要卡住{n}次",
            "{place}的预算批下来[以前|之前]，我们<不会|会>[续签|续]{thing}的合同",
            "[安装|装]{thing}[花|用]了{n}个小时，比[原计划|计划](长|短)",
            "[平心而论，|]你们的{thing}比{place}的旧型号(安静|吵)[得多|很多]",
            "[他们|大家]对{place}的{thing}培训<不太|很>满意[|啊]",
            "[整个|这个]冬天{thing}的[使用|运行]成本(上涨|下降)了{n}%",
            "{place}的[负责人|主管]<|不>[打算|准备]在审计前试用{n}台{thing}",
            "{place}[目前|现在]<没有|有>备用的{thing}，这让我们[很担心|挺担忧]",
            "[如果|要是][包含|包括]保养，我们就(接受|拒绝){thing}租{n}个月的方案",
            "{place}的{thing}[坏了|出故障]以后，客服[回复|答复]得很(及时|迟缓)",
        ],
        ["打印机", "扫描仪", "路由器", "投影仪", "碎纸机", "笔记本"],
        ["仓库", "诊所", "图书馆", "车间", "工作室"],
    ),
}
_REWORDING = re.compile(r"\[(.*?)\|(.*?)\]")
_MEANING = {"negation": re.compile(r"<(.*?)\|(.*?)>"), "opposite": re.compile(r"\((.*?)\|(.*?)\)")}


class Case(NamedTuple):
    kind: str
    source: str
    output: str
    owners: list[str]
    """The records that have the sentence quoted."""


def _write(template: str, filling: dict[str, object], rewordings: set[int], change: str = "") -> str:
    places = iter(range(len(template)))
    text = _REWORDING.sub(lambda m: m[2] if next(places) in rewordings else m[1], template)
    for kind, pattern in _MEANING.items():
        text = pattern.sub(r"\2" if kind == change else r"\1", text)
    return text.format(**filling)


def _records(templates: Templates, rng: random.Random) -> list[dict[str, dict[str, object]]]:
    """Every record redraws one slot of each shared sentence, so most have near twins in other records."""
    choices = {"thing": templates.things, "place": templates.places, "n": range(2, 30)}
    shared = {t: {slot: rng.choice(values) for slot, values in choices.items()} for t in templates.sentences}
    records = []
    for _ in range(RECORDS):
        record = {}
        for template in rng.sample(templates.sentences, SENTENCES):
            slot = rng.choice([slot for slot in choices if f"{{{slot}}}" in template])
            record[template] = shared[template] | {slot: rng.choice(choices[slot])}
        records.append(record)
    return records


def _case(kind: str, templates: Templates, stop: str, rng: random.Random) -> Case:
    needed = {"number": "{n}", "negation": "<", "opposite": "("}.get(kind, "")
    while True:
        records = _records(templates, rng)
        written = [[_write(template, filling, set()) for template, filling in record.items()] for record in records]
        named, other = rng.sample(range(RECORDS), 2)
        owner = other if kind == "misattributed" else named
        template, filling = rng.choice(list(records[owner].items()))
        owners = [i for i in range(RECORDS) if _write(template, filling, set()) in written[i]]
        # A sentence that the named entity said too is not misattributed.
        if needed in template and (owner == named or named not in owners):
            break
    places = len(_REWORDING.findall(template))
    rewordings = set(rng.sample(range(places), rng.randint(kind == "reworded", places)))
    if kind == "number":
        filling = filling | {"n": rng.choice([n for n in range(2, 30) if n != filling["n"]])}
    source = "\n".join(f"Shop {i}: {stop.join(sentences)}{stop}" for i, sentences in enumerate(written))
    output = f"Shop {named}: “{_write(template, filling, rewordings, kind)}”"
    return Case(kind, source, output, [f"Shop {i}" for i in owners])


def cases(language: str, tuning: bool = False, each: int = CASES_PER_KIND) -> Iterator[Case]:
    rng = random.Random(1 if tuning else 2)
    templates = (TUNING if tuning else REPORTING)[language]
    return (_case(kind, templates, "。" if language == "zh" else ". ", rng) for kind in KINDS for _ in range(each))


def flagged(generated: Iterator[Case], min_similarity: float = MIN_SIMILARITY) -> Counter[str]:
    """How many quotes of each kind were not found correct, and how many were traced to their owner."""
    counts: Counter[str] = Counter()
    for case in generated:
        [finding] = check_quotes(case.output, case.source, min_similarity)
        counts[case.kind] += finding.status != "correct"
        if case.kind == "misattributed" and finding.status == "misattributed":
            counts["traced"] += finding.owner in case.owners
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="try several thresholds on the tuning cases")
    tuning = parser.parse_args().tuning
    for language in REPORTING:
        if tuning:
            for threshold in (0.6, 0.65, 0.7, 0.75, 0.8):
                print(language, threshold, dict(flagged(cases(language, True, 100), threshold)), "of 100 each")
            continue
        for kind, count in flagged(cases(language)).items():
            low, high = binomtest(count, CASES_PER_KIND).proportion_ci(method="wilson")
            print(f"{language} {kind}: {count}/{CASES_PER_KIND}, 95% interval {low:.1%} to {high:.1%}")


if __name__ == "__main__":
    main()
