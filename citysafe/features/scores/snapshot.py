"""Reading a question's images and counted votes into a scoring problem."""

from dataclasses import dataclass

import numpy as np

from citysafe.features.embeddings.stored import stored_embeddings
from citysafe.features.streets.network import neighbour_finder
from scoring.problem import Problem
from survey.db.arrays import read_images, read_votes
from survey.models import Question


@dataclass(frozen=True)
class Snapshot:
    """A scoring problem, with the facts about its rows that only the site needs."""

    problem: Problem
    image_ids: np.ndarray
    chosen_adaptively: np.ndarray
    photo_votes: int


def read_snapshot(question: Question, *, with_embeddings: bool = True) -> Snapshot:
    images = read_images(question.study)
    counted = read_votes(question, images.ids)
    votes = counted.votes
    problem = Problem(
        votes=votes,
        places=images.places,
        find_neighbours=neighbour_finder(question.study),
        embeddings=stored_embeddings(question.study, images.photo_ids) if with_embeddings else None,
        keys=images.ids,
    )
    photo_votes = int(np.count_nonzero(images.compare_two_photos(votes)))
    return Snapshot(problem, images.ids, counted.chosen_adaptively, photo_votes)
