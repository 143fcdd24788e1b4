"""All that a report says, and the questions that it opens with. The page and the terminal give the same answers."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from bedside.evaluation.comparison import Table
from bedside.evaluation.results import VALIDATION_IS_TEST, Result
from bedside.report.answers import Answer, Tone, listed
from bedside.report.champions import Contest
from bedside.report.datasets import DatasetFacts
from bedside.report.experiments import ExperimentFacts
from bedside.report.ranking import best_model, leaders
from bedside.report.templating import say
from bedside.report.ward import ward_sentence

_MAX_UP_FRONT = 3


@dataclass(frozen=True)
class Topic:
    anchor: str
    """Of the section that has the detail."""
    text: str
    answers: list[Answer]

    @property
    def first(self) -> list[Answer]:
        return self._ordered()[:_MAX_UP_FRONT]

    @property
    def rest(self) -> list[Answer]:
        return self._ordered()[_MAX_UP_FRONT:]

    def _ordered(self) -> list[Answer]:
        """When some must be folded away, bad news is not among them."""
        return sorted(self.answers, key=lambda a: a.tone) if len(self.answers) > _MAX_UP_FRONT else self.answers


@dataclass(frozen=True)
class Report:
    provenance: str
    gaps: list[Answer]
    tables: list[Table]
    contests: list[Contest]
    datasets: dict[str, DatasetFacts]
    sharing: dict[str, Answer]
    """By dataset."""
    experiments: dict[str, ExperimentFacts]

    def status(self) -> Topic:
        finished = Answer("", "Every stage had finished and was up to date when this was written.", tone=Tone.GOOD)
        return Topic("status", "Did anything fail?", self.gaps or [finished])

    def questions(self) -> list[Topic]:
        def either(answers: Iterable[Answer], otherwise: str) -> list[Answer]:
            return list(answers) or [Answer("", otherwise, tone=Tone.CAUTION)]

        no_data = "params.yaml has no dataset yet. Add one with `bedside add`."
        no_model = (
            "No model has a result." if self.contests else "params.yaml has no experiment, so no model was trained."
        )
        # Inflated scores must not crowd out honest ones.
        honest = [table for table in self.tables if table.rows[0].results[0].summary.protocol != "leaky"]
        champions = map(self.champion, self.contests)
        rejections = (facts.rejections() for facts in self.datasets.values())
        return [
            Topic("results", "Which model is best?", either(map(self.best, honest or self.tables), no_model)),
            Topic("champions", "Which is kept as the champion?", either(champions, "None was chosen in this run.")),
            Topic("data", "How many inputs were rejected?", either(rejections, no_data)),
            Topic("privacy", "May these pictures be shared?", either(self.sharing.values(), no_data)),
        ]

    def simulation_notice(self) -> str | None:
        """A dataset counts as simulated if any of its sources is, so it may hold real people too."""
        datasets = [facts.dataset for facts in self.datasets.values()]
        if not (simulated := [dataset.name for dataset in datasets if dataset.is_simulated]):
            return None
        is_all = all(source.phantom for dataset in datasets for source in dataset.sources.values())
        which = "All the data" if is_all else f"Some of the data, in {listed(simulated)},"
        return f"{which} is simulated, and says nothing about real people."

    def best(self, table: Table) -> Answer:
        answer, tied = best_model(table, self.caveats(table)), leaders(table)
        if not tied or tied[0].seeds > 1:  # Seeds differ in these, and each has its own further down.
            return answer
        facts = self.experiments[tied[0].results[0].name]
        summary, refusals = facts.result.summary, facts.refusals.sentence() if facts.refusals else None
        more = [refusals, say("underserved", summary), ward_sentence(summary)]
        return replace(answer, details=[*answer.details, *filter(None, more)])

    def champion(self, contest: Contest) -> Answer:
        answer, own = contest.answer(), contest.champion.result if contest.champion else None
        best = {result.name for table in self.tables for row in leaders(table) for result in row.results}
        if own and own.name not in best and own.experiment.settings.ablation:
            why = "A champion is one training, chosen by accuracy, so it need not be of an ablation's best variant."
            return replace(answer, details=[*answer.details, why])
        return answer

    def caveats(self, table: Table) -> list[str]:
        results = (result for row in table.rows for result in row.results)
        return list(dict.fromkeys(caveat for result in results for caveat in self.caveats_of(result)))

    def caveats_of(self, result: Result) -> list[str]:
        of_data = self.datasets[result.experiment.dataset.name].caveats
        return of_data + [VALIDATION_IS_TEST] * result.summary.validation_is_test
