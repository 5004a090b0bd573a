"""The pages that a person sees. They only read: every change goes through the API."""

from fastapi import APIRouter

from unbraid.web.pages import braid, conversation, finding, queue, records

router = APIRouter()
for subject in (queue, conversation, braid, finding, records):
    router.include_router(subject.router)
