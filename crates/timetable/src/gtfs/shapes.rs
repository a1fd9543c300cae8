//! `shapes.txt`.

use std::sync::Arc;

use super::{Files, LoadError, Problems, values};
use crate::geometry::{Path, Position};
use crate::{ById, ShapeIdx};

pub type Shapes = ById<ShapeIdx, Option<Arc<Path>>>;

pub fn read(files: &mut Files<'_>, problems: &mut Problems) -> Result<Shapes, LoadError> {
    let (mut shapes, mut points) = (Shapes::default(), Vec::<Vec<(u32, Position)>>::new());
    let columns = ["shape_id", "shape_pt_lat", "shape_pt_lon", "shape_pt_sequence"];
    let Some(table) = files.optional("shapes.txt", &columns)? else { return Ok(shapes) };
    let [id, latitude, longitude, sequence] = table.columns(columns);
    problems.each_row(table, |row, _| {
        let point = (row.required(sequence)?, values::position(row, latitude, longitude)?);
        let shape = shapes.find_or_add(row.id(id)?);
        points.resize_with(shapes.len(), Vec::new);
        points[shape.index()].push(point);
        Ok(())
    })?;
    for (shape, mut points) in shapes.rows_mut().iter_mut().zip(points) {
        points.sort_by_key(|&(sequence, _)| sequence);
        *shape = Path::new(points.into_iter().map(|(_, position)| position)).map(Arc::new);
    }
    Ok(shapes)
}
