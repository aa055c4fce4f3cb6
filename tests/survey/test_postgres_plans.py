"""Plans that are quadratic only on PostgreSQL, and only at size. A small `work_mem` stands in for size."""

import json
import re
import subprocess
import sys

ROWS = 5000  # more than a hash of 64 kB holds
PLANS = """
import json, django
django.setup()
from django.db import connection
from django.test.utils import CaptureQueriesContext
from survey.importing.image_merging import ImageMerge
from survey.models import Study

def rows(sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return [row[0] for row in cursor.fetchall()] if cursor.description else []

def plan_of(read):
    with CaptureQueriesContext(connection) as queries:
        found = len(read())
    return found, "".join(rows("EXPLAIN " + queries[-1]["sql"]))

study = Study.objects.get()
analysed = rows("SELECT relname FROM pg_stat_user_tables WHERE last_analyze IS NOT NULL ORDER BY 1")
study.voters.exclude(name="v0").update(excluded="Too fast")
study.images.exclude(name__in=["i0", "i1"]).update(retired="Blurred")
rows("ANALYZE survey_voter, survey_image; SET work_mem = '64kB'; SET hash_mem_multiplier = 1")
votes, merge = study.question().votes.counted(), ImageMerge(study, None, ())
print(json.dumps([analysed, plan_of(lambda: votes), plan_of(merge._images_with_votes)]))
"""


def test_an_import_leaves_statistics_and_no_list_is_read_again_for_each_row(new_site, postgres):
    site = new_site(DATABASE_URL=postgres.new_database())
    votes = (f"i{number},i{number + 1},left,v{number}\n" for number in range(ROWS))
    (site.folder / "votes.csv").write_text("left_id,right_id,winner,voter\n" + "".join(votes))
    site.run("study", "create", "city")
    site.run("import", "votes", "city", "votes.csv", "--create-missing")
    environment = site.environment | {"DJANGO_SETTINGS_MODULE": "citysafe.settings"}
    output = subprocess.check_output([sys.executable, "-c", PLANS], env=environment)
    analysed, (counted, counting), (voted_on, finding) = json.loads(output)
    assert analysed == ["survey_image", "survey_vote", "survey_voter"]
    assert (counted, voted_on) == (1, ROWS + 1)
    # Excluded periods are a few rows, and are read only for the votes that a hashed list lets through.
    counting, periods = re.subn(
        r"\(hashed SubPlan \d+\) AND \(SubPlan \d+\)\) THEN 'period_excluded'", "", counting
    )
    assert periods == 1
    for plan in (counting, finding):
        assert "(SubPlan" not in plan  # as against "(hashed SubPlan"
