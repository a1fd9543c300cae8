//! `shapes.txt`.

use std::sync::Arc;

use index_vec::define_index_type;

use super::{Files, LoadError, Problems, values};
use crate::ById;
use crate::geometry::{Path, Position};

define_index_type! { pub struct ShapeIdx = u32; }

pub type Shapes = ById<ShapeIdx, Shape>;

#[derive(Default)]
pub struct Shape {
    /// As read; emptied once they have become the path.
    points: Vec<(u32, Position)>,
    pub path: Option<Arc<Path>>,
}

pub fn read(files: &mut Files<'_>, problems: &mut Problems) -> Result<Shapes, LoadError> {
    let mut shapes = Shapes::default();
    let columns = ["shape_id", "shape_pt_lat", "shape_pt_lon", "shape_pt_sequence"];
    let Some(table) = files.optional("shapes.txt", &columns)? else { return Ok(shapes) };
    let [id, latitude, longitude, sequence] = table.columns(columns);
    problems.each_row(table, |row, _| {
        let point = (row.required(sequence)?, values::position(row, latitude, longitude)?);
        let shape = shapes.find_or_add(row.required_text(id)?);
        shapes.rows_mut()[shape].points.push(point);
        Ok(())
    })?;
    for shape in shapes.rows_mut() {
        let mut points = std::mem::take(&mut shape.points);
        points.sort_by_key(|&(sequence, _)| sequence);
        shape.path = Path::new(points.into_iter().map(|(_, position)| position)).map(Arc::new);
    }
    Ok(shapes)
}
