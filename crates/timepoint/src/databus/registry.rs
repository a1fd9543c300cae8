//! The registry as REST resources. The same five handlers serve every kind.

use std::future::ready;

use axum::http::StatusCode;
use axum::response::IntoResponse;
use jiff::tz::TimeZone;
use serde_json::{Value, json};
use timepoint_store::RunFilter;

use super::lists::{self, Page};
use super::{escaped, iso};
use crate::access::tokens;
use crate::control::changes;
use crate::fields::{self, Document, Errors, Extent, Field, Type};
use crate::http::{self, Call, Failure, Reply, Route};
use crate::registry::import::FleetList;
use crate::registry::kinds::{
    self, EQUIPMENT, EQUIPMENT_LOG, Kind, OPERATOR, SERVICE_CHANGE, TOKEN, VEHICLE, Writes,
};
use crate::registry::{Edit, EditError, notice_kinds};

pub fn routes() -> Vec<Route> {
    let mut routes = vec![
        Route::new("POST /api/import/vehicle/", "Add or update vehicles from CSV", import)
            .bulk("text/csv"),
    ];
    for kind in kinds::ALL {
        let name = kind.name;
        let (all, one) = (
            |method| format!("{method} /api/{name}/"),
            |method| format!("{method} /api/{name}/{{id}}/"),
        );
        let names = filters(kind).map(|field| field.name).chain(lists::PAGING);
        routes.push(
            Route::new(&all("GET"), format!("List {name}"), |call| ready(list(&call, kind)))
                .open_to(kind.readers)
                .query(names)
                .returns(format!("[{name}]")),
        );
        routes.push(
            Route::new(&one("GET"), format!("Read one of {name}"), |call| ready(read(&call, kind)))
                .open_to(kind.readers)
                .returns(name),
        );
        let (Writes::AddAndDelete(writers) | Writes::All(writers)) = kind.writes else { continue };
        let (created, made) = if kind == &EQUIPMENT {
            (StatusCode::OK, "created")
        } else {
            (StatusCode::CREATED, name)
        };
        let mut edits = vec![
            Route::new(&all("POST"), format!("Add to {name}"), |call| create(call, kind))
                .fields(kind.fields)
                .answers(created)
                .returns(made),
            Route::new(&one("DELETE"), format!("Delete from {name}"), |call| delete(call, kind))
                .answers(StatusCode::NO_CONTENT),
        ];
        if matches!(kind.writes, Writes::All(_)) {
            edits.extend([("PUT", Extent::Whole), ("PATCH", Extent::Part)].map(
                |(method, extent)| {
                    Route::new(&one(method), format!("Change one of {name}"), move |call| {
                        update(call, kind, extent)
                    })
                    .fields(kind.fields)
                    .returns(name)
                },
            ));
        }
        routes.extend(edits.into_iter().map(|route| route.open_to(writers)));
    }
    routes
}

/// A list can be filtered by any field that names something.
fn filters(kind: &Kind) -> impl Iterator<Item = &'static Field> + use<> {
    kind.fields.iter().filter(|field| {
        field.name != "id" && matches!(field.of, Type::Id | Type::One(_) | Type::Many(_))
    })
}

fn list(call: &Call, kind: &'static Kind) -> Reply {
    let registry = call.front().registrar.current();
    let mut rows: Vec<_> = registry.all(kind).collect();
    for (field, id) in filters(kind).filter_map(|field| Some((field, call.text(field.name)?))) {
        if let Type::One(to) | Type::Many(to) = field.of
            && kinds::named(to).and_then(|to| registry.get(to, id)).is_none()
        {
            return Err(Errors::of(field.name, format!("There is no such {to}.")).into());
        }
        let names_it = |value: &Value| {
            value == id || value.as_array().is_some_and(|ids| ids.iter().any(|it| it == id))
        };
        rows.retain(|(_, document)| document.get(field.name).is_some_and(names_it));
    }
    if kind == &EQUIPMENT_LOG {
        // Its ids are numbers.
        rows.sort_by_key(|(id, _)| id.len());
    }
    let (origin, snapshot) = (call.origin(), call.live()?.snapshot());
    lists::array(&Page::of(call)?.take(rows), |(id, document)| {
        object(kind, id, document, &origin, &snapshot.timetable.zone)
    })
}

fn read(call: &Call, kind: &'static Kind) -> Reply {
    http::json(current(call, kind, &call.parameter)?)
}

async fn create(call: Call, kind: &'static Kind) -> Reply {
    let given = body(&call, kind, Extent::Whole).await?;
    if kind == &TOKEN {
        let secret = tokens::secret().map_err(Failure::internal)?;
        let mut token =
            current(&call, kind, &edit(&call, |edit| tokens::issue(edit, given, &secret)).await?)?;
        token["token"] = secret.into();
        return http::json(token);
    }
    let id = if kind == &SERVICE_CHANGE {
        changes::make(&call, given).await?
    } else {
        edit(&call, |edit| edit.create(kind, given)).await?
    };
    http::json(if kind == &EQUIPMENT { json!({ "id": id }) } else { current(&call, kind, &id)? })
}

async fn update(call: Call, kind: &'static Kind, extent: Extent) -> Reply {
    current(&call, kind, &call.parameter)?;
    let given = body(&call, kind, extent).await?;
    edit(&call, |edit| edit.update(kind, &call.parameter, given)).await?;
    read(&call, kind)
}

async fn delete(call: Call, kind: &'static Kind) -> Reply {
    if kind == &VEHICLE || kind == &OPERATOR {
        let named = |wanted: &Kind| (kind == wanted).then(|| call.parameter.clone());
        let filter = RunFilter {
            vehicle_id: named(&VEHICLE),
            operator_id: named(&OPERATOR),
            is_live: Some(true),
            ..RunFilter::default()
        };
        if let Some(run) =
            call.hub()?.store.runs(filter).await?.iter().find(|run| run.operator_id.is_some())
        {
            return Err(EditError::InUse("the live run", run.id.0.to_string()).into());
        }
    }
    let id = &call.parameter;
    edit(&call, |edit| {
        if kind == &SERVICE_CHANGE { changes::undo(edit, id) } else { edit.delete(kind, id) }
    })
    .await?;
    Ok(().into_response())
}

async fn import(call: Call) -> Reply {
    let list = tokio::task::block_in_place(|| FleetList::read("the list", &call.body, None));
    let list = list.map_err(|error| Errors::of("file", format!("{error:#}")))?;
    http::json(list.import(&call.hub()?.registrar, call.live()?.clock().exact()).await?)
}

/// A password goes no further than here.
async fn body(call: &Call, kind: &Kind, extent: Extent) -> Result<Document, Failure> {
    let mut given = fields::parse(&call.body, kind.fields, extent)?;
    notice_kinds::check_ids(kind, &given, &call.live()?.snapshot().timetable)?;
    if let Some(Value::String(password)) = given.get_mut("password") {
        *password = call.hub()?.logins.hash(password.clone()).await.map_err(Failure::internal)?;
    }
    Ok(given)
}

async fn edit<T>(
    call: &Call,
    change: impl FnOnce(&mut Edit) -> Result<T, EditError>,
) -> Result<T, Failure> {
    Ok(call.hub()?.edit(call.live()?, change).await?)
}

fn current(call: &Call, kind: &Kind, id: &str) -> Result<Value, Failure> {
    let registry = call.front().registrar.current();
    let document = registry.get(kind, id).ok_or_else(Failure::not_found)?;
    Ok(object(kind, id, document, &call.origin(), &call.live()?.snapshot().timetable.zone))
}

/// Only the kind's own fields are shown, and never a secret.
fn object(kind: &Kind, id: &str, document: &Document, origin: &str, zone: &TimeZone) -> Value {
    let mut object = json!({"url": format!("{origin}/api/{}/{}/", kind.name, escaped(id))});
    for &Field { name, of, .. } in kind.fields {
        object[name] = match of {
            Type::Secret => continue,
            Type::Stamp => fields::text(document, name)
                .and_then(|it| it.parse().ok())
                .map(|time| iso(time, zone))
                .into(),
            _ if name == "id" => id.into(),
            _ => document.get(name).cloned().into(),
        };
    }
    object
}

impl From<EditError> for Failure {
    fn from(error: EditError) -> Self {
        match error {
            EditError::Invalid(errors) => errors.into(),
            EditError::NotFound(..) => Self::not_found(),
            EditError::InUse(..) => {
                Self::new(StatusCode::CONFLICT, format!("It cannot be deleted: {error}."))
            }
            EditError::Store(error) => error.into(),
        }
    }
}
