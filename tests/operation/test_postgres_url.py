"""PostgreSQL's URLs, read as libpq reads them, and also where their passwords are not escaped."""

from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from psycopg.conninfo import conninfo_to_dict

from app.base.errors import StartError
from app.db.postgres_url import connection_parameters, public_name

TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=8)
HOSTS = st.sampled_from(["db", "db:6543", "a:1,b:2", "a,b:2", "a,b", "[::1]", "[::1]:1,b:2", "%2Fvar%2Frun", ""])


@given(TEXT, TEXT, HOSTS, TEXT, TEXT)
def test_an_escaped_url_means_what_it_does_to_libpq(user, password, hosts, name, options):
    user, password, name, options = (quote(text, safe="+") for text in (user, password, name, options))
    url = f"postgresql://{user}:{password}@{hosts}/{name}?options={options}&sslmode=require"
    # A list of no ports is the same as none.
    assert connection_parameters(url) == {k: v for k, v in conninfo_to_dict(url).items() if (k, v) != ("port", ",")}


@pytest.mark.parametrize("password", ["a b", "a/b", "12/b", "12?b", "a#b:c", "100%", "a+b", "a@b", "a/b@c", "[a],'\\"])
def test_a_password_need_not_be_escaped(password):
    parameters = connection_parameters(f"postgresql+psycopg://me@corp:{password}@db:1/name")
    assert parameters == {"user": "me@corp", "password": password, "host": "db", "port": "1", "dbname": "name"}
    assert public_name(parameters) == "postgresql://me@corp@db:1/name"


@pytest.mark.parametrize("place", ["a:1,b:2/name?", "/name?host=a,b&port=1,2&", "/name?host=a:1&host=b:2&"])
def test_hosts_and_the_password_may_be_parameters(place):
    parameters = connection_parameters(f"postgres://{place}password=x@y")
    assert parameters == {"host": "a,b", "port": "1,2", "dbname": "name", "password": "x@y"}
    assert public_name(parameters) == "postgresql://a:1,b:2/name"


@pytest.mark.parametrize("rest", ["me:sesame/name", "me:a@sesame/b@db/name", "me:a@b?sesame=c@db", "db?sesame=1"])
def test_a_doubtful_url_is_refused_without_being_quoted(rest):
    with pytest.raises(StartError, match="%40") as refusal:
        connection_parameters(f"postgresql://{rest}")
    assert "sesame" not in str(refusal.value)
