"""Each figure's heading, and a line that explains it. docs/training.md has the full definitions."""

from typing import NamedTuple


class Term(NamedTuple):
    heading: str
    meaning: str


TERMS = {
    "top1": Term("Top-1", "The first breed that it names is right."),
    "top5": Term("Top-5", "The right breed is among its first five."),
    "loss": Term("Loss", "How little probability it gives the right breed. Lower is better."),
    "precision": Term("Precision", "Of the photos that it calls a breed, the share that are."),
    "recall": Term("Recall", "Of a breed's photos, the share that it calls that breed."),
    "f1": Term("F1", "Precision and recall in one figure, which is high only if both are."),
    "calibration_error": Term(
        "Calibration error", "How far its percentages are from how often it is right. 0 is best."
    ),
    "sure": Term("Sure", "It states one breed plainly, rather than offering candidates."),
    "sure_and_right": Term("Right when sure", "Top-1 among the answers that it is sure of."),
    "doubt_relatives": Term("Close relatives", "It is torn between breeds of one family."),
    "doubt_mix": Term("A mix", "The dog is plain to see, and no breed fits well."),
    "doubt_poor_photo": Term("A poor photo", "The dog is small, dark or turned away."),
    "doubt_unfamiliar": Term("Unfamiliar", "The dog looks like none of the labels that it knows."),
    "obscure": Term("Obscure first answer", "It names a breed that few people keep."),
    "sure_and_no_parent": Term(
        "Sure, and of neither parent", "It is sure of a breed that is no parent of the cross."
    ),
    "cross_named": Term("Given a cross's name", "It suggests a cross, such as a Goldendoodle."),
    "cross_right": Term("The right one", "Of the crosses that it named, those named rightly."),
    "several_found": Term("More than one answered", "It answers two or more of a photo's dogs."),
    "counted_twice": Term("Counted twice", "It answers two or more dogs where there is one."),
    "lookalike_kept": Term(
        "Kept at another size", "A person's look-alike stays when the photo is resized."
    ),
    "called_dog": Term("Called a dog", "It finds a dog in the photo."),
    "called_human": Term("Called a human", "It finds a person, and no dog."),
    "called_other": Term("Called neither", "It finds no dog and no person."),
    "lookalikes_used": Term("Breeds in use", "How many breeds it gives people as look-alikes."),
    "commonest_lookalike": Term("Commonest breed", "The share of people who get that look-alike."),
    "lookalike_bias": Term(
        "Bias", "How much look-alikes depend on ethnic group. About 1 means not at all."
    ),
    "lookalike_steadiness": Term(
        "Look-alike steadiness", "One photo's look-alike is in the top five of the person's others."
    ),
    "same_dog_agreement": Term("Dogs with one answer", "All of a dog's photos get the same breed."),
    "dog_check": Term("Dog check says dog", "The network's best ImageNet class is a dog breed."),
    "face_check": Term("Face found", "The Haar cascade finds a human face."),
}
