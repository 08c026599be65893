//! The changes that can break a client of an endpoint that stays.

use serde_json::Value;

use crate::support::{Checkout, column, dedent};
use crate::{check, scan};

fn changes(report: &Value) -> String {
    let word = |row: &Value| ["endpoint", "kind", "field"].map(|key| row[key].as_str().unwrap()).join(" ");
    let mut rows: Vec<String> = report["contract_changes"].as_array().unwrap().iter().map(word).collect();
    rows.sort();
    rows.join(", ")
}

const DESCRIPTION: &str = r##"
    openapi: 3.0.3
    info: {title: Books, version: "1"}
    paths:
      /books:
        get:
          parameters:
            - {name: order, in: query, required: false, schema: {type: string, enum: [title, year]}}
          responses:
            "200":
              description: All
              content:
                application/json:
                  schema: {type: array, items: {$ref: "#/components/schemas/Book"}}
        post:
          requestBody:
            content:
              application/json:
                schema:
                  required: [name]
                  properties: {name: {type: string}, notes: {type: string}}
          responses: {"204": {description: Made}}
    components:
      schemas:
        Book:
          properties:
            pages: {type: integer}
            title: {type: string}
            sequel: {$ref: "#/components/schemas/Book"}
    "##;

#[test]
fn a_description_shows_each_kind_and_no_addition() {
    let file = "api/openapi.yml";
    check(
        &[(file, DESCRIPTION)],
        changes,
        &[
            ((file, "title: {type", "heading: {type"), "GET /books response-field-removed title"),
            ((file, "required: false", "required: true"), "GET /books request-field-required order"),
            ((file, "[name]", "[name, notes]"), "POST /books request-field-required notes"),
            ((file, "pages: {type: integer}", "pages: {type: string}"), "GET /books type-changed pages"),
            ((file, "[title, year]", "[title]"), "GET /books value-removed order"),
            ((file, "[title, year]", "[title, year, pages]"), ""),
            ((file, "notes: {type: string}", "notes: {type: string}, year: {type: integer}"), ""),
            ((file, "required: [name]", "required: []"), ""),
            ((file, "  /books:", "  /novels:"), ""),
        ],
    );
}

#[test]
fn a_description_reads_the_same_with_a_byte_order_mark_and_is_a_gap_if_malformed() {
    let windows = format!("\u{feff}{}", dedent(DESCRIPTION).replace('\n', "\r\n"));
    let checkout = Checkout::with(&[("openapi.yaml", &windows)]);

    let report = scan(&checkout, ("openapi.yaml", "required: false", "required: true"));
    assert_eq!(changes(&report), "GET /books request-field-required order");
    assert_eq!(
        (&report["contract_changes"][0]["file"], &report["contract_changes"][0]["line"]),
        (&"openapi.yaml".into(), &7.into())
    );

    let report = scan(&checkout, ("openapi.yaml", "[title, year]}}", "[title, year"));
    assert_eq!(changes(&report), "");
    assert!(column(&report["gaps"], "message").iter().any(|it| it.contains("openapi.yaml")), "{}", report["gaps"]);
}

#[test]
fn a_description_that_is_emptied_is_a_gap() {
    let checkout = Checkout::with(&[("openapi.yaml", DESCRIPTION)]);

    let report = scan(&checkout, ("openapi.yaml", &dedent(DESCRIPTION), ""));

    let is_named = |message: &String| message.contains("`openapi.yaml` is no longer an OpenAPI description");
    assert!(column(&report["gaps"], "message").iter().any(is_named), "{}", report["gaps"]);
}

#[test]
fn pydantic_models_show_each_kind_and_nothing_where_they_cannot_be_read() {
    let models = r#"
        from enum import Enum
        from typing import Literal, Optional
        from pydantic import BaseModel, Field
        from elsewhere import Audited

        class Format(str, Enum):
            paper = "paper"
            audio = "audio"

        class Named(BaseModel):
            title: str

        class Author(BaseModel):
            born: int

        class Book(Named):
            pages: int = Field(alias="pageCount")
            author: Optional[Author] = None

        class Draft(BaseModel):
            format: Format
            notes: str = ""
        "#;
    let app = r#"
        from typing import Literal
        from fastapi import FastAPI
        from models import Book, Draft

        app = FastAPI()

        @app.get("/books", response_model=list[Book])
        def books(limit: int = 10, order: Literal["title", "year"] = "title"): ...

        @app.post("/books")
        def add(draft: Draft): ...
        "#;
    check(
        &[("models.py", models), ("app.py", app)],
        changes,
        &[
            (("models.py", "title: str", "heading: str"), "GET /books response-field-removed title"),
            (("models.py", "born: int", "year: int"), "GET /books response-field-removed author.born"),
            (("models.py", "pages: int", "pages: str"), "GET /books type-changed pageCount"),
            (("models.py", "pages: int", "length: int"), ""),
            (("models.py", "notes: str = \"\"", "notes: str"), "POST /books request-field-required notes"),
            (("models.py", "notes: str", "year: int = 0\n    notes: str"), ""),
            (("models.py", "    audio = \"audio\"\n", ""), "POST /books value-removed format"),
            (("models.py", "class Book(Named)", "class Book(Audited)"), ""),
            (("app.py", "limit: int = 10", "limit: int"), "GET /books request-field-required limit"),
            (("app.py", "\"title\", \"year\"", "\"title\""), "GET /books value-removed order"),
        ],
    );
}

#[test]
fn serializers_show_each_kind() {
    let models = r#"
        from django.db import models

        class Book(models.Model):
            title = models.CharField(max_length=80)
            notes = models.TextField(blank=True)
            pages = models.IntegerField()
            format = models.CharField(max_length=8, choices=[("paper", "Paper"), ("audio", "Audio")])
        "#;
    let views = r#"
        from rest_framework import generics, serializers
        from .models import Book

        class BookSerializer(serializers.ModelSerializer):
            rating = serializers.IntegerField(read_only=True)

            class Meta:
                model = Book
                fields = ["id", "title", "notes", "format", "rating"]

        class Books(generics.ListCreateAPIView):
            serializer_class = BookSerializer
        "#;
    let urls =
        "from django.urls import path\nfrom .views import Books\n\nurlpatterns = [path('books', Books.as_view())]\n";
    let files = [
        ("shop/__init__.py", ""),
        ("shop/settings.py", "ROOT_URLCONF = 'shop.urls'\n"),
        ("shop/urls.py", urls),
        ("shop/models.py", models),
        ("shop/views.py", views),
    ];
    let in_both = |change: &str| format!("GET /books {change}, POST /books {change}");
    check(
        &files,
        changes,
        &[
            (("shop/views.py", "\"title\", ", ""), &in_both("response-field-removed title")),
            (("shop/views.py", "IntegerField", "CharField"), &in_both("type-changed rating")),
            (("shop/views.py", "\"title\", ", "\"title\", \"pages\", "), "POST /books request-field-required pages"),
            (("shop/models.py", "blank=True", ""), "POST /books request-field-required notes"),
            (("shop/models.py", ", (\"audio\", \"Audio\")", ""), "POST /books value-removed format"),
            (("shop/models.py", "max_length=80", "max_length=90"), ""),
            (("shop/views.py", "[\"id\", \"title\", \"notes\", \"format\", \"rating\"]", "computed()"), ""),
        ],
    );
}
