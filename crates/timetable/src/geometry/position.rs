//! Points on the Earth, and flat arithmetic near them.

use std::ops::{Add, Mul, Sub};

use serde::{Deserialize, Serialize};

const EARTH_RADIUS_M: f64 = 6_371_000.0;
const METRES_PER_DEGREE: f64 = EARTH_RADIUS_M * std::f64::consts::PI / 180.0;

/// WGS-84 degrees.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub latitude: f64,
    pub longitude: f64,
}

impl Position {
    /// The way from here to `other`.
    pub fn to(self, other: Self) -> Vector {
        Plane::at(self, self.latitude.midpoint(other.latitude)).locate(other)
    }

    pub fn distance_m(self, other: Self) -> f64 {
        self.to(other).length()
    }

    /// Metres from the Earth's centre. What is nearer through the globe is nearer over it too.
    pub(crate) fn in_space(self) -> [f64; 3] {
        let (up, out) = self.latitude.to_radians().sin_cos();
        let (east, ahead) = self.longitude.to_radians().sin_cos();
        [out * ahead, out * east, up].map(|share| share * EARTH_RADIUS_M)
    }

    #[must_use]
    pub fn moved(self, by: Vector) -> Self {
        let east_per_degree = Plane::at(self, self.latitude).east_per_degree;
        Self {
            latitude: self.latitude + by.north / METRES_PER_DEGREE,
            longitude: wrap(self.longitude + by.east / east_per_degree),
        }
    }
}

/// A flat map around one point. Each query makes its own, so a network may be of any size.
pub struct Plane {
    centre: Position,
    east_per_degree: f64,
}

impl Plane {
    pub fn at(centre: Position, true_at_latitude: f64) -> Self {
        Self { centre, east_per_degree: METRES_PER_DEGREE * true_at_latitude.to_radians().cos() }
    }

    pub fn locate(&self, position: Position) -> Vector {
        Vector {
            east: wrap(position.longitude - self.centre.longitude) * self.east_per_degree,
            north: (position.latitude - self.centre.latitude) * METRES_PER_DEGREE,
        }
    }
}

/// Keeps a longitude, or a difference of two, right across the 180th meridian.
fn wrap(degrees: f64) -> f64 {
    if degrees.abs() > 180.0 { degrees - 360.0_f64.copysign(degrees) } else { degrees }
}

/// Metres east and north.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Vector {
    pub east: f64,
    pub north: f64,
}

impl Vector {
    /// One metre towards a bearing, in degrees clockwise from north.
    pub fn towards(bearing: f64) -> Self {
        let (east, north) = bearing.to_radians().sin_cos();
        Self { east, north }
    }

    pub fn bearing(self) -> f64 {
        self.east.atan2(self.north).to_degrees().rem_euclid(360.0)
    }

    pub fn dot(self, other: Self) -> f64 {
        self.east * other.east + self.north * other.north
    }

    pub fn length(self) -> f64 {
        self.dot(self).sqrt()
    }

    /// One metre in the same direction; nothing stays nothing.
    #[must_use]
    pub fn unit(self) -> Self {
        self * (1.0 / self.length().max(f64::EPSILON))
    }
}

impl Add for Vector {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { east: self.east + other.east, north: self.north + other.north }
    }
}

impl Sub for Vector {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self + other * -1.0
    }
}

impl Mul<f64> for Vector {
    type Output = Self;
    fn mul(self, factor: f64) -> Self {
        Self { east: self.east * factor, north: self.north * factor }
    }
}
