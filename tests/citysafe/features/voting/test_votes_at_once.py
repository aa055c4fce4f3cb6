"""What happens between the threads of one web process."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import IntegrityError, connection, transaction

from survey import studies
from survey.db.group_commit import GroupCommit
from survey.models import Vote
from survey.voting import pairs, sampling, votes
from survey.voting.voters import Identity, read_contexts
from survey.voting.votes import VoteRow, insert_vote
from tests.builders import add_images, jpeg
from tests.citysafe.features.voting.calls import Api
from tests.servers import wait_for


def in_thread(function, *arguments):
    try:
        return function(*arguments)
    except IntegrityError:
        return "refused"
    finally:
        connection.close()


@pytest.fixture
def vote(transactional_db):
    study = studies.create_study("town")
    left, right = add_images(study, 2)
    voter = study.voters.create(name="somebody")
    return VoteRow(study.question().pk, "first", voter.pk, 0, left.pk, right.pk, 1, 900, False, "")


def together(writer, function, rows):
    with ThreadPoolExecutor(len(rows)) as threads:
        with writer._writing:  # as during another thread's commit
            results = [threads.submit(in_thread, function, row) for row in rows]
            wait_for(lambda: len(writer._queue) == len(rows), "the threads to queue")
        return [result.result() for result in results]


def insert_together(batch):
    return together(votes._vote_writer, insert_vote, batch)


def test_votes_share_a_commit_and_a_token_sent_twice_is_new_once(vote):
    answers = insert_together([vote, vote, vote._replace(name="second", choice=-1)])
    assert (sorted(answers[:2]), answers[2]) == ([False, True], True)
    assert sorted(Vote.objects.values_list("name", "choice")) == [("first", 1), ("second", -1)]
    assert Vote.objects.values("voted_at").distinct().count() == 1


def test_the_vote_of_a_voter_just_erased_fails_alone(vote):
    batch = [vote, vote._replace(name="erased", voter_id=10**6), vote._replace(name="third")]
    assert insert_together(batch) == [True, "refused", True]
    assert sorted(Vote.objects.values_list("name", flat=True)) == ["first", "third"]


def test_a_vote_is_refused_inside_a_transaction_which_could_still_take_it_back(vote):
    with transaction.atomic(), pytest.raises(RuntimeError, match="cannot be nested"):
        insert_vote(vote)
    assert not Vote.objects.exists()


def test_voting_goes_on_while_a_large_study_is_read_again_but_not_on_a_retired_image(
    transactional_db, monkeypatch
):
    study = studies.create_study("town")
    retired, *_ = add_images(study, 12)
    voter, other = Api.voter(study), Api.voter(study)
    voter.pair()
    reading, may_finish, read_pool = threading.Event(), threading.Event(), sampling._read_pool

    def slow_read(context):
        reading.set()
        assert may_finish.wait(60)
        return read_pool(context)

    monkeypatch.setattr(sampling, "_read_pool", slow_read)
    monkeypatch.setattr(sampling, "QUICK_TO_READ", 5)
    study.images.filter(pk=retired.pk).update(retired="blurred")
    study.mark_changed(images=True)
    with ThreadPoolExecutor(1) as thread:
        slow = thread.submit(in_thread, other.pair)
        assert reading.wait(60)
        shown = {voter.pair()[side]["url"] for _ in range(100) for side in ("left", "right")}
        may_finish.set()
        assert slow.result()["token"]
    assert len(shown) == 11
    assert retired.photo.url not in shown


@pytest.mark.parametrize("options", ["", "?disable_server_side_cursors=true"])
def test_voters_who_vote_at_once_on_postgresql_each_get_their_own_answers(new_site, postgres, redis, options):
    site = new_site(DATABASE_URL=postgres.new_database() + options, BROKER_URL=redis.url)
    for number in range(5):
        (site.folder / "photos").mkdir(exist_ok=True)
        (site.folder / "photos" / f"{number}.jpg").write_bytes(jpeg(number))
    site.run("study", "create", "town")
    site.run("import", "images", "town", "photos")
    site.serve()

    def visit(_):
        with site.api("town") as api:
            api.post("voters/", json={"consent": True})
            pair, shown = api.get("pair/").json(), []
            while pair:
                shown.append(frozenset(pair[side]["url"] for side in ("left", "right")))
                pair = api.post("votes/", json={"token": pair["token"], "choice": "left"}).json()["next"]
            return len(shown), len(set(shown)), api.get("voters/me/").json()["votes"]

    with ThreadPoolExecutor(12) as threads:
        assert set(threads.map(visit, range(24))) == {(10, 10, 10)}


def test_a_pool_whose_images_have_gone_is_not_searched_with_a_query_for_each_pair(
    study, monkeypatch, django_assert_max_num_queries
):
    kept = add_images(study, 40)[:2]
    voter = Api.voter(study)
    voter.pair()
    last = sampling.source_for(read_contexts("town", Identity(study.voters.get().name))[0])
    monkeypatch.setattr(pairs, "source_for", lambda _: last)  # as while another thread reads the new pool
    study.images.exclude(pk__in=[image.pk for image in kept]).update(retired="blurred")
    study.mark_changed(images=True)
    with django_assert_max_num_queries(30):
        pair = voter.pair()
    assert {pair["left"]["url"], pair["right"]["url"]} == {image.photo.url for image in kept}
    voter.vote(pair)
    with django_assert_max_num_queries(30):
        assert voter.get("pair/").status_code == 204


def test_a_row_that_cannot_be_written_fails_nobody_else():
    writer = GroupCommit(lambda rows: [int(row) for row in rows])
    with ThreadPoolExecutor(2) as threads:
        with writer._writing:
            good = threads.submit(writer.submit, "1")
            wait_for(lambda: len(writer._queue) == 1, "the first row")
            bad = threads.submit(writer.submit, "one")
            wait_for(lambda: len(writer._queue) == 2, "the second row")
        assert good.result() == 1
        assert isinstance(bad.exception(), ValueError)
